"""One trial of a sweep, as it runs on its actor."""

import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from components.base.errors import InputError
from components.io.locations import Location
from components.models.method import Method
from components.training.loop import EpochDone
from infra.ray import budget, cluster
from infra.ray.gpus import require_given_gpu
from infra.ray.tasks import run_as_task
from infra.stores.workspace import Workspace
from tuning.jobs import Message
from tuning.study import Params
from workflows.features.stored import StoredDataset
from workflows.sweeping.plan import TrialSetup
from workflows.training.training import Event, Training, TrainingResult

_SECONDS_BETWEEN_MESSAGES = 3  # a trial waits until each is received


class Failure(NamedTuple):
    reason: str


News = EpochDone | Failure | None  # None only tells how far the trial has come
_Send = Callable[[Message[News]], None]


class TrialJob(NamedTuple):
    params: Params
    setup: TrialSetup
    workspace: Workspace
    folder: Location  # for its `TrainingResult` and its model


@dataclass(frozen=True)
class TrialWork:
    """It holds what all trials share, so that each actor gets that once."""

    datasets: dict[str, StoredDataset]
    methods: dict[str, Method]
    scorers: tuple[str, ...]

    def __call__(self, job: TrialJob, send: _Send) -> None:
        try:
            require_given_gpu()
            if not TrainingResult.found_in(job.folder):
                self._run(job, send).save(job.folder)
        except Exception as error:  # whatever one trial causes, the others go on
            traceback.print_exc()
            reason = str(error) if isinstance(error, InputError) else repr(error)
            send(Message(Failure(reason)))

    def _run(self, job: TrialJob, send: _Send) -> TrainingResult:
        recipe, key, assets = job.setup
        method, data = self.methods[recipe.method], self.datasets[key]
        training = Training(recipe, method, data, assets, job.workspace)
        seconds, scorers = training.train(_Relay(send)), self.scorers

        def assess() -> TrainingResult:
            return training.assess(job.folder / "model", seconds, scorers)[1]

        if recipe.train.engine == "torch":
            result = assess()
        else:  # this process only launches workers, and Ray has given it no device
            pool = budget.training_pool(cluster.possible(), recipe.train.workers)
            result = run_as_task(assess, pool)
        if "val" not in result.assessment.reports:
            raise InputError("Every val clip is also a training clip. Keep each in one split.")
        return result


class _Relay:
    def __init__(self, send: _Send) -> None:
        self._send, self._percent, self._sent = send, 0, time.monotonic()

    def __call__(self, event: Event) -> None:
        if isinstance(event, EpochDone):
            self._send(Message(event, self._percent, event.validation.get("CIDEr")))
            return
        self._percent = 100 * event.steps // event.of
        if time.monotonic() - self._sent > _SECONDS_BETWEEN_MESSAGES:
            self._send(Message(None, self._percent))
            self._sent = time.monotonic()
