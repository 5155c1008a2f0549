import os

from infra.ray.budget import Pool
from infra.ray.cluster import present
from infra.ray.runtime import start_ray
from tuning.jobs import Message, Proposal
from tuning.relays import Proposals
from tuning.runner import run_trials


class Notes:
    def __init__(self):
        self.processes, self.crashes = {}, {}

    def heard(self, job, message):
        self.processes[job] = message.content

    def ended(self, job, crash):
        self.crashes[job] = crash


def test_actors_are_reused_and_a_trial_whose_process_dies_sinks_no_other():
    def work(job, send):
        if job == "dies":
            os._exit(1)
        send(Message(os.getpid()))

    start_ray()
    notes, jobs = Notes(), ["a", "b", "c", "dies", "d"]
    run_trials(
        (Proposal({"name": job}, job) for job in jobs), work, notes, Pool(1, present().cpus), None
    )
    assert set(notes.crashes) == set(jobs)
    assert [job for job, crash in notes.crashes.items() if crash] == ["dies"]
    assert notes.processes["a"] == notes.processes["b"] == notes.processes["c"]
    assert notes.processes["d"] != notes.processes["a"]


def test_tune_sees_each_trials_hyperparameters():
    config = Proposals(iter([Proposal({"train.epochs": 3}, "job")])).suggest("id")
    assert config["train.epochs"] == 3
