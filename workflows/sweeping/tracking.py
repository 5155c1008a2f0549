"""A sweep's trials as MLflow runs, written in order on a thread so that no trial waits for that."""

from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from components.io.locations import Location
from components.io.transfer import remove_folder
from components.training.loop import EpochDone
from infra.tracking.runs import KeyedRuns, Run
from tuning.ledger import Trial
from tuning.study import describe, run_name
from workflows.sweeping.plan import SweepPlan, TrialSetup
from workflows.training.recording import record_epoch, record_result, record_settings
from workflows.training.training import TrainingResult


class TrialRuns(ThreadPoolExecutor):
    def __init__(self, parent: Run, plan: SweepPlan) -> None:
        super().__init__(1)
        self._keyed, self._plan = KeyedRuns(parent), plan
        self._runs: dict[str, Run] = {}
        self._pending: list[Future[None]] = []
        self.earlier = self._keyed.statuses()

    def of(self, trial: Trial) -> Run:
        if trial.key not in self._runs:
            name = f"{trial.number + 1}: {run_name(trial.params)}"
            self._runs[trial.key] = self._keyed.get(trial.key, name)
        return self._runs[trial.key]

    def start(self, trial: Trial, setup: TrialSetup) -> None:
        def record(run: Run) -> None:
            plan, (recipe, key, _) = self._plan, setup
            inputs = {"data": plan.described[key], "init": None} | setup.inputs
            run.set_status("RUNNING")
            run.set_tag("reelcap.values", describe(trial.params))
            record_settings(run, recipe, plan.datasets[key].features, plan.dataset.source, inputs)

        self._later(trial, record)

    def epoch(self, trial: Trial, event: EpochDone) -> None:
        self._later(trial, lambda run: record_epoch(run, event))

    def end(self, trial: Trial, folder: Location) -> None:
        """Records the trial's end.

        A finished one left its result in `folder`, which is then deleted.
        """

        def record(run: Run) -> None:
            run.set_tag("reelcap.trial", trial.status)
            run.set_tag("reelcap.error", trial.error or "")
            if trial.status == "finished" and (result := TrainingResult.found_in(folder)):
                with run.active():
                    record_result(run, result, folder / "model")
                remove_folder(folder)
            else:
                run.set_status("FAILED" if trial.status == "failed" else "KILLED")

        self._later(trial, record)

    def wait(self) -> None:
        while self._pending:
            self._pending.pop(0).result()

    def _later(self, trial: Trial, record: Callable[[Run], None]) -> None:
        self._pending.append(self.submit(lambda: record(self.of(trial))))
