"""The one training loop."""

import copy
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from components.base.errors import InputError
from components.data.loaded_clips import LoadedClips
from components.hardware.devices import autocast, full_precision
from components.io.locations import Location
from components.models.captioner import Captioner, Phase
from components.training.batches import CaptionBatches, Group
from components.training.checkpoint import Position, load_checkpoint, save_checkpoint
from components.training.config import TrainConfig
from components.training.engine import Engine, EngineFactory
from components.training.precision import training_precision, whole_step
from components.training.selection import AveragedModel, clearly_better
from components.training.self_critical import SelfCritical
from components.training.validation import Validation

_SECONDS_BETWEEN_REPORTS = 0.5


class StepsDone(NamedTuple):
    steps: int
    of: int


class EpochDone(NamedTuple):
    epoch: int  # from 1
    first_step: int
    losses: list[float]  # per token, of each step
    validation: dict[str, float]


class Trained(NamedTuple):
    model: Captioner
    chosen_epoch: int
    captions_per_second: float
    seconds: float  # in training steps


Report = Callable[[StepsDone | EpochDone], None]


class _Epoch(NamedTuple):
    phase: Phase
    steps: range  # counted from the start of the phase
    phase_steps: int


class Trainer:
    """Every worker builds one from the same arguments. Only the first validates and reports."""

    def __init__(
        self,
        model: Captioner,
        training: LoadedClips,
        validation: LoadedClips | None,
        config: TrainConfig,
        seed: int,
        make_engine: EngineFactory = Engine,
    ) -> None:
        self._model, self._config, self._seed = model, config, seed
        self._batches = CaptionBatches(training, model.tokenizer, config, config.admits)
        self._phases = model.phases(config.epochs)
        if config.self_critical_epochs:
            reward, scale = SelfCritical(model, training), config.self_critical_rate_scale
            self._phases.append(Phase(config.self_critical_epochs, reward, scale))
        self._average = AveragedModel(model, config.average_share)
        self._engine = make_engine(model, config)
        self.is_first = self._engine.rank == 0
        self._validation = None
        self._validates = bool(validation) and config.validates
        if validation and self._validates and self.is_first:
            self._validation = Validation(validation, model.tokenizer, config)
        self._precision = training_precision(model, config)
        self._position = Position()
        self._best: dict[str, Tensor] = {}

    def run(
        self,
        checkpoint: Location | None = None,
        report: Report = lambda _: None,
        first_phase: Location | None = None,
    ) -> Trained:
        """Continues from `checkpoint` if it exists, and rewrites it after every epoch.

        `first_phase` also gets the checkpoint that ends that phase, if another phase follows.
        """
        if checkpoint and checkpoint.exists():
            self._restore(checkpoint)
        position, epochs = self._position, list(self._plan())
        total = sum(len(epoch.steps) for epoch in epochs)
        tell = report if self.is_first else lambda _: None
        tell(StepsDone(position.steps, total))
        for epoch in epochs[position.epochs :]:
            first_step = position.steps
            losses = self._train_epoch(epoch, lambda: tell(StepsDone(position.steps, total)))
            metrics = self._validate() if epoch.phase.validates else {}
            tell(EpochDone(position.epochs, first_step, losses, metrics))
            if position.epochs < len(epochs):
                is_handover = epoch.phase is self._phases[0] is not epochs[position.epochs].phase
                for path in filter(None, (checkpoint, first_phase if is_handover else None)):
                    self._save(path)
        self._engine.finish()
        chosen = position.epochs
        if clearly_better(position.best_cider, position.last_cider):
            self._average.model.load_state_dict(self._best, strict=False)
            chosen = position.best_epoch
        rate = position.captions / position.seconds
        return Trained(self._average.model, chosen, rate, position.seconds)

    def _plan(self) -> Iterator[_Epoch]:
        per_epoch, phases = self._batches.steps_per_epoch, self._phases
        ends = per_epoch * np.cumsum([0, *(phase.epochs for phase in phases)])
        # A shorter run shortens every phase alike, and always reaches the last.
        ends = ends * min(self._config.max_steps or ends[-1], ends[-1]) // ends[-1]
        for phase, steps in zip(phases, np.diff(ends).tolist(), strict=True):
            for start in range(0, steps, per_epoch):
                yield _Epoch(phase, range(start, min(start + per_epoch, steps)), steps)

    def _train_epoch(self, epoch: _Epoch, tell_progress: Callable[[], None]) -> list[float]:
        position, config, losses = self._position, self._config, []
        self._model.train()
        if epoch.steps.start == 0:  # any moments are those of another loss
            self._engine.restart_optimizer()
        started = told = time.perf_counter()
        order = self._batches.epoch([self._seed, position.epochs])
        for step, groups in zip(epoch.steps, order, strict=False):
            # Dropout follows from the step, so a resumed run needs no generator state.
            entropy = np.random.SeedSequence([self._seed, position.steps, self._engine.rank])
            torch.manual_seed(int(entropy.generate_state(1)[0]))
            rate = config.learning_rate_at(step, epoch.phase_steps)
            if config.sums_loss and config.optimizer == "sgd":  # logs and clipping keep the mean
                rate *= self._batches.token_count(groups)
            parts = [partial(self._loss, epoch.phase, groups, n) for n in range(config.accumulate)]
            with whole_step(self._precision):
                losses.append(self._engine.step(parts, rate * epoch.phase.learning_rate_scale))
            position.steps += 1
            position.captions += sum(map(len, groups))
            with self._engine.whole_weights(frozen_too=False):
                self._average.update(step + 1)
            if time.perf_counter() - told > _SECONDS_BETWEEN_REPORTS:
                told = time.perf_counter()
                tell_progress()
        totals: list[float] = self._engine.sum_over_workers(torch.stack(losses)).tolist()
        position.seconds += time.perf_counter() - started
        position.epochs += 1
        if not np.isfinite(totals).all():
            raise InputError(
                f"The loss stopped being a number in epoch {position.epochs}. "
                "Lower train.learning_rate."
            )
        tell_progress()
        return totals

    def _loss(self, phase: Phase, groups: list[Group], part: int) -> Tensor:
        """One of this worker's parts of the step's mean loss per token."""
        share = groups[self._engine.rank :: self._engine.workers][part :: self._config.accumulate]
        # A worker with no share still has to join the gradient exchange.
        weight = 1 / self._batches.token_count(groups) if share else 0.0
        batch = self._batches.batch(share or groups[:1], self._model.device, self._position.steps)
        device, is_exact = self._model.device, self._config.precision == "fp32"
        with full_precision(device) if is_exact else autocast(device, self._precision == "bf16"):
            return weight * phase.loss(batch)

    def _validate(self) -> dict[str, float]:
        if not self._validates:
            return {}
        position = self._position
        with self._engine.whole_weights():
            if self._validation is None:
                return {}
            metrics, position.last_cider = self._validation.run(self._average.model)
        if sum(position.last_cider) >= sum(position.best_cider):
            position.best_epoch, position.best_cider = position.epochs, position.last_cider
            self._best = copy.deepcopy(self._changing(self._average.model))
        return metrics

    def _changing(self, model: Captioner) -> dict[str, Tensor]:
        """Its state without the frozen weights, which are the same whenever it is built."""
        frozen = {name for name, p in self._model.named_parameters() if not p.requires_grad}
        return {name: value for name, value in model.state_dict().items() if name not in frozen}

    def _save(self, checkpoint: Location) -> None:
        groups = {"optimizer": self._engine.optimizer_state(), "best": self._best}
        with self._engine.whole_weights(frozen_too=False):
            groups["model"] = self._changing(self._model)
            groups["average"] = self._changing(self._average.model)
            if self.is_first:
                save_checkpoint(checkpoint, self._position, groups)

    def _restore(self, checkpoint: Location) -> None:
        self._position, groups = load_checkpoint(checkpoint)
        weights = self._model.state_dict() | groups["model"]
        self._engine.load_state(weights, groups.get("optimizer", {}))
        self._average.model.load_state_dict(groups["average"], strict=False)
        self._best = groups.get("best", {})
