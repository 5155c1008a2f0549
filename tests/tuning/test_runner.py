import os

from components.base.errors import InputError
from infra.ray.budget import Pool
from infra.ray.cluster import present
from infra.ray.runtime import start_ray
from infra.ray.tasks import run_as_task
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


def test_a_trial_without_cpus_has_a_task_run_on_those_that_ray_counts():
    def held():
        import ray

        return ray.get_runtime_context().get_assigned_resources()["CPU"]

    def refuse():
        raise InputError("a plain message")

    def work(job, send):
        try:
            send(Message(run_as_task({"held": held, "refuse": refuse}[job], Pool(2, cpus=1))))
        except InputError as error:
            send(Message(str(error)))

    notes, jobs = Notes(), (Proposal({"name": job}, job) for job in ("held", "refuse"))
    run_trials(jobs, work, notes, Pool(1, cpus=0), None)
    assert notes.processes == {"held": 1, "refuse": "a plain message"}


def test_tune_sees_each_trials_hyperparameters():
    config = Proposals(iter([Proposal({"train.epochs": 3}, "job")])).suggest("id")
    assert config["train.epochs"] == 3
