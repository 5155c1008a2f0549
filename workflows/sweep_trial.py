"""One trial of a sweep, as it runs on its actor."""

import time
import traceback
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from components.errors import InputError
from components.files import read_json, write_json
from components.hardware import best_device
from components.locations import Location
from components.retrieval.corpus import Corpus
from components.saved_model import SavedModel
from components.training.loop import EpochDone, StepsDone
from infra.locks import exclusively
from infra.workspace import Workspace
from tuning.jobs import Message
from tuning.study import Params
from workflows.assessment import Assessment, assess
from workflows.corpora import Corpora
from workflows.fit import Event, Fit
from workflows.preparation import Material
from workflows.sweep_plan import Setup

_SECONDS_BETWEEN_MESSAGES = 3  # a trial waits until each is received

Send = Callable[[Message], None]


class Job(NamedTuple):
    params: Params
    setup: Setup
    training: Workspace
    folder: Location  # for its `Result` and its model

    @property
    def model(self) -> Location:
        return self.folder / "model"


class Result(NamedTuple):
    assessment: Assessment
    outcome: dict[str, float]  # of the training
    seconds: float

    def save(self, folder: Location) -> None:
        write_json(folder / "result.json", self)

    @classmethod
    def found_in(cls, folder: Location) -> "Result | None":
        if not (folder / "result.json").exists():
            return None
        assessment, outcome, seconds = read_json(folder / "result.json")
        return cls(Assessment(*assessment), outcome, seconds)


class Failure(NamedTuple):
    reason: str


@dataclass(frozen=True)
class TrialWork:
    materials: dict[str, Material]

    def __call__(self, job: Job, send: Send) -> None:
        try:
            if not Result.found_in(job.folder):
                self._run(job, send).save(job.folder)
        except Exception as error:  # whatever one trial causes, the others go on
            traceback.print_exc()
            reason = str(error) if isinstance(error, InputError) else repr(error)
            send(Message(Failure(reason)))

    def _run(self, job: Job, send: Send) -> Result:
        recipe, key, corpora = job.setup
        done = job.training.folder / "outcome.json"
        with exclusively(job.training.folder / "lock"):
            started = time.perf_counter()
            if not done.exists():
                relay = _Relay(send)
                Fit(recipe, self.materials[key], None, job.training, Corpora(corpora.training)).run(
                    relay
                )
                write_json(done, relay.outcome)
        saved = replace(SavedModel.load(job.training.model, best_device()), recipe=recipe)
        if corpora.captioning:
            saved.model.use_corpus(Corpus.load(corpora.captioning))
        assessment = assess(saved, self.materials[key])
        if "val" not in assessment.reports:
            raise InputError("Every val clip is also a training clip. Keep each in one split.")
        saved.save(job.model)
        return Result(assessment, read_json(done), time.perf_counter() - started)


class _Relay:
    outcome: dict[str, Any]

    def __init__(self, send: Send) -> None:
        self._send, self._percent, self._sent = send, 0, time.monotonic()

    def __call__(self, event: Event) -> None:
        if isinstance(event, StepsDone):
            self._percent = 100 * event.steps // event.of
            if time.monotonic() - self._sent > _SECONDS_BETWEEN_MESSAGES:
                self._send(Message(None, self._percent))
                self._sent = time.monotonic()
        elif isinstance(event, EpochDone):
            self._send(Message(event, self._percent, event.validation.get("CIDEr")))
        else:
            self.outcome = event._asdict()
