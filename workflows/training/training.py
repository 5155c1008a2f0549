"""Training a model and assessing it: the same for `train` and for a sweep's trial."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import torch

from components.base.lazy import lazy_imports
from components.data.loaded_clips import FeatureMemory
from components.hardware.devices import best_device
from components.io.files import read_json, write_json
from components.io.locations import Location
from components.metrics.scorer import METRICS
from components.model_folder.recipe import Recipe
from components.model_folder.saved_model import SavedModel
from components.model_folder.trained_on import TrainedOn
from components.models.building import build_captioner
from components.models.method import Method
from components.training.engine import Engine
from components.training.loop import EpochDone, StepsDone, Trained, Trainer
from infra.home import scratch
from infra.locks import exclusively
from infra.ray.train import run_on_workers
from infra.stores.workspace import Workspace
from workflows.config.user_code import share_user_code
from workflows.features.assets import AssetFolders, load_assets
from workflows.features.stored import StoredDataset
from workflows.review.assessment import Assessment, assess

with lazy_imports():
    from infra.deepspeed_engine import DeepSpeedEngine


Event = StepsDone | EpochDone


class Outcome(NamedTuple):
    chosen_epoch: int
    captions_per_second: float
    training_seconds: float
    parameters: int  # that were trained


@dataclass(frozen=True)
class Training:
    """Running it again continues from its workspace, where the training may be finished already."""

    recipe: Recipe
    method: Method  # the recipe's; holding it is what takes a user's class to the workers
    data: StoredDataset
    assets: AssetFolders
    workspace: Workspace
    initial: Location | None = None

    def train(self, receive: Callable[[Event], None]) -> float:
        """Leaves the model in the workspace, and returns the seconds that this took."""
        # Trials that differ only in how they decode share a workspace, and train once.
        with exclusively(self.workspace.folder / "training.lock"):
            started = time.perf_counter()
            if not self.workspace.outcome.exists():
                self.workspace.take_up_first_phase()
                self._train(receive)
        return time.perf_counter() - started

    def assess(
        self, folder: Location, seconds: float, metrics: Sequence[str] = METRICS
    ) -> tuple[SavedModel, "TrainingResult"]:
        """Scores the validation and test clips, and leaves the model in `folder`.

        Its own time is added to `seconds`, which is what `train` returned.
        """
        started = time.perf_counter()
        saved = replace(SavedModel.load(self.workspace.model, best_device()), recipe=self.recipe)
        saved.model.assets = load_assets(self.recipe, self.assets.captioning) or saved.model.assets
        assessment = assess(saved, self.data, metrics)
        saved.save(folder)
        outcome = Outcome(**read_json(self.workspace.outcome))
        return saved, TrainingResult(assessment, outcome, seconds + time.perf_counter() - started)

    def _train(self, receive: Callable[[Event], None]) -> None:
        if self.recipe.train.engine == "torch":
            self._on_worker(receive)
        else:
            share_user_code(self.recipe.method)
            # An epoch is recorded before its checkpoint is written, or a kill could lose it.
            run_on_workers(self._on_worker, self.recipe.train.workers, receive, awaited=EpochDone)

    def _on_worker(self, send: Callable[[Event], None]) -> None:
        recipe, splits = self.recipe, self.data.splits
        memory = FeatureMemory(best_device(), scratch(), recipe.train.workers)
        training = replace(
            splits["train"].load(memory), assets=load_assets(recipe, self.assets.training)
        )
        validation = splits["val"].load(memory) if splits["val"] else None
        initial = SavedModel.load(self.initial, torch.device("cpu")) if self.initial else None
        model = build_captioner(
            self.method.captioner(),
            recipe.model,
            training,
            recipe.seed,
            initial.model if initial else None,
        )
        parameters = sum(p.numel() for p in model.parameters() if p.requires_grad)
        trained, is_first = Trained(model.to(memory.device), 0, 0.0, 0.0), True
        if parameters:
            engine = Engine if recipe.train.engine == "torch" else DeepSpeedEngine
            trainer = Trainer(model, training, validation, recipe.train, recipe.seed, engine)
            trained = trainer.run(self.workspace.checkpoint, send, self.workspace.first_phase)
            is_first = trainer.is_first
        if is_first:
            trained_on = (initial and initial.trained_on) or TrainedOn()
            trained_on.add(splits["train"].identities(training))
            saved = SavedModel(trained.model, recipe, self.data.features, (), trained_on)
            saved.save(self.workspace.model)
            outcome = Outcome(
                trained.chosen_epoch, trained.captions_per_second, trained.seconds, parameters
            )
            write_json(self.workspace.outcome, outcome._asdict())


class TrainingResult(NamedTuple):
    assessment: Assessment
    outcome: Outcome
    seconds: float  # of training and scoring

    def save(self, folder: Location) -> None:
        write_json(folder / "result.json", [self.assessment, self.outcome._asdict(), self.seconds])

    @classmethod
    def found_in(cls, folder: Location) -> "TrainingResult | None":
        if not (folder / "result.json").exists():
            return None
        assessment, outcome, seconds = read_json(folder / "result.json")
        return cls(Assessment(*assessment), Outcome(**outcome), seconds)
