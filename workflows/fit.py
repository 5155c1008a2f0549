"""The part of `train` that runs on each worker."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import NamedTuple

import torch

from components.datasets.trained_on import TrainedOn
from components.hardware import best_device
from components.locations import Location
from components.models.building import build_captioner
from components.models.methods import METHODS
from components.recipe import Recipe
from components.retrieval.corpus import Corpus
from components.saved_model import SavedModel
from components.training.clips import Room
from components.training.engine import Engine, EngineFactory
from components.training.loop import EpochDone, StepsDone, Trainer
from infra.home import scratch
from infra.ray_train import run_on_workers
from infra.workspace import Workspace
from workflows.corpora import Corpora
from workflows.preparation import Material


class Finished(NamedTuple):
    chosen_epoch: int
    captions_per_second: float


Event = StepsDone | EpochDone | Finished


@dataclass(frozen=True)
class Fit:
    recipe: Recipe
    material: Material
    initial: Location | None
    workspace: Workspace
    corpora: Corpora

    def run(self, receive: Callable[[Event], None]) -> None:
        """Leaves the trained model in the workspace."""
        if self.recipe.train.engine == "torch":
            self(receive)
        else:
            # An epoch is recorded before its checkpoint is written, or a kill could lose it.
            run_on_workers(self, self.recipe.train.workers, receive, awaited=EpochDone)

    def __call__(self, send: Callable[[Event], None]) -> None:
        recipe, splits = self.recipe, self.material.splits
        room = Room(best_device(), scratch(), recipe.train.workers)
        training = splits["train"].load(room)
        if self.corpora.training:
            training = replace(training, corpus=Corpus.load(self.corpora.training))
        validation = splits["val"].load(room) if splits["val"] else None
        initial = SavedModel.load(self.initial, torch.device("cpu")) if self.initial else None
        model = build_captioner(
            METHODS[recipe.method].captioner(),
            recipe.model,
            training,
            recipe.seed,
            initial.model if initial else None,
        )
        trainer = Trainer(
            model.to(room.device), training, validation, recipe.train, recipe.seed, self._engine()
        )
        trained = trainer.run(self.workspace.checkpoint, send)
        if trainer.is_first:
            if self.corpora.captioning:
                trained.model.use_corpus(Corpus.load(self.corpora.captioning))
            trained_on = (initial and initial.trained_on) or TrainedOn()
            trained_on.add(splits["train"].identities(training))
            saved = SavedModel(trained.model, recipe, self.material.features, (), trained_on)
            saved.save(self.workspace.model)
            send(Finished(trained.chosen_epoch, trained.captions_per_second))

    def _engine(self) -> EngineFactory:
        if self.recipe.train.engine == "torch":
            return Engine
        from infra.deepspeed_engine import DeepSpeedEngine

        return DeepSpeedEngine
