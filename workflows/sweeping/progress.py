"""A sweep under way: it hands out jobs, and passes on what becomes of them."""

from collections.abc import Iterator

from components.base.errors import InputError
from components.base.progress import Bar, note
from components.io.locations import Location
from components.training.loop import EpochDone
from infra.stores.workspace import Workspace
from tuning.jobs import Message, Proposal
from tuning.ledger import Ledger, Trial
from tuning.proposals import proposals
from tuning.study import describe
from workflows.sweeping.plan import SweepPlan
from workflows.sweeping.tracking import TrialRuns
from workflows.sweeping.trial import Failure, News, TrialJob
from workflows.training.training import TrainingResult
from workflows.training.verdict import verdict


class SweepProgress:
    """Keeps the ledger, MLflow and the terminal up to date."""

    bar: Bar

    def __init__(self, plan: SweepPlan, runs: TrialRuns, folder: Location) -> None:
        self._plan, self._runs, self._folder = plan, runs, folder
        self.ledger = Ledger(folder / "trials")
        self._percents: dict[int, int] = {}
        self._latest: dict[str, dict[str, float]] = {}

    def catch_up(self) -> None:
        """Finishes the records that an interruption left open."""
        for trial in self.ledger.trials():
            status = self._runs.earlier.get(trial.key)
            if trial.status == "finished" and status != "FINISHED":
                if status and TrainingResult.found_in(self._results(trial)):
                    self._runs.end(trial, self._results(trial))
                else:  # its run was deleted, and its model with it
                    self.ledger.start(trial.params)
            elif status == "RUNNING" and trial.status != "finished":
                self._runs.end(trial, self._results(trial))

    def proposals(self) -> Iterator[Proposal[TrialJob]]:
        for params in proposals(self._plan.study, self.ledger):
            trial = self.ledger.start(params)
            try:
                setup = self._plan.setup(params)
            except InputError as error:  # a search can mix values that are each valid alone
                trial.error = str(error)
                self._end(trial)
                continue
            self._runs.start(trial, setup)
            trainings, shared = self._folder / "trainings", setup.first_phase_key
            first_phase = trainings / f"{shared}.safetensors" if shared else None
            training = Workspace(trainings / setup.training_key, first_phase)
            yield Proposal(params, TrialJob(params, setup, training, self._results(trial)))

    def heard(self, job: TrialJob, message: Message[News]) -> None:
        trial = self._trial(job)
        if isinstance(message.content, Failure):
            trial.error = message.content.reason
        elif isinstance(message.content, EpochDone):
            self._runs.epoch(trial, message.content)
            if message.score is not None:
                trial.curve.append((message.percent, message.score))
                self._latest[trial.key] = message.content.validation
                self.ledger.save(trial)
        self._percents[trial.number] = message.percent
        self._show(0)

    def ended(self, job: TrialJob, crash: str | None) -> None:
        trial = self._trial(job)
        trial.error = trial.error or crash
        self._end(trial)

    def close_open_runs(self) -> None:
        for trial in self.ledger.trials():
            if trial.status == "started":
                self._runs.end(trial, self._results(trial))

    def _end(self, trial: Trial) -> None:
        if result := TrainingResult.found_in(self._results(trial)):
            val, test = (result.assessment.reports.get(split, {}) for split in ("val", "test"))
            trial.status, trial.error, trial.seconds = "finished", None, result.seconds
            trial.val_scores, trial.scores = val["scores"], test.get("scores")
            trial.costs = result.outcome._asdict()
            data = self._plan.datasets[self._plan.setup(trial.params).data]
            trial.advice = verdict(result.assessment, data)["advice"]
            trial.val_cider = {row["clip"]: row["CIDEr"] for row in val["captions"]}
        elif trial.error:
            trial.status = "failed"
        else:
            trial.status = "stopped"
            trial.val_scores = {n: v for n, v in self._latest[trial.key].items() if n != "loss"}
        self.ledger.save(trial)
        self._runs.end(trial, self._results(trial))
        how = trial.error or f"validation CIDEr {trial.score or 0:.1f}"
        note(f"Trial {trial.number + 1} ({describe(trial.params)}) {trial.status}: {how}")
        self._percents.pop(trial.number, None)
        self._show(1)

    def _show(self, ended: int) -> None:
        running = ", ".join(f"#{number + 1} at {done}%" for number, done in self._percents.items())
        self.bar.advance(ended, running and f"({running})")

    def _trial(self, job: TrialJob) -> Trial:
        trial = self.ledger.find(job.params)
        assert trial, "a job is made from its trial"
        return trial

    def _results(self, trial: Trial) -> Location:
        return self._folder / "results" / trial.key
