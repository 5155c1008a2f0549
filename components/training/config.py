"""The `train` settings of a recipe."""

import math
from dataclasses import dataclass, field
from typing import Literal

from components.settings.base import Settings, bounded
from components.text.tokens import word_count

# These say how training is run, not what it computes, so they may change when it resumes.
PLACEMENT_FIELDS = ("workers", "engine", "zero_stage", "accumulate")
CHECKPOINT_VERSION = 2  # part of a checkpoint's key, so that an older one is never resumed


@dataclass(frozen=True)
class TrainConfig(Settings):
    epochs: int = bounded(20, ge=1)
    max_steps: int | None = field(default=None, metadata={"ge": 1})
    batch_captions: int = bounded(64, ge=1)  # a step, over all workers
    batch_clips: int | None = field(default=None, metadata={"ge": 1})  # a step, at most
    least_steps_per_epoch: int = bounded(1, ge=1)  # a small dataset takes smaller batches for it
    captions_per_clip: int = bounded(4, ge=1)  # that share one encoding of their clip
    min_words: int = bounded(1, ge=1)
    max_words: int = bounded(60, ge=1)
    cut_words: int | None = field(default=None, metadata={"ge": 1})  # the rest of a caption goes

    optimizer: Literal["adam", "adadelta", "sgd"] = "adam"
    learning_rate: float = bounded(1e-3, gt=0)
    sums_loss: bool = False  # over a step's tokens, in place of their mean; only SGD can tell
    weight_decay: float = bounded(0.0, ge=0)
    schedule: Literal["constant", "cosine"] = "constant"
    warmup_share: float = bounded(0.0, ge=0, lt=1)
    clip_norm: float = bounded(5.0, ge=0)  # 0 is off
    average_share: float = bounded(0.1, ge=0, le=1)  # of a phase's steps; 0 keeps the last weights
    validates: bool = True  # after every epoch, which lets an earlier epoch's weights be kept
    precision: Literal["auto", "fp32", "bf16", "int8"] = "auto"
    self_critical_epochs: int = bounded(0, ge=0)  # after the others
    self_critical_rate_scale: float = bounded(0.05, gt=0)  # of the learning rate

    workers: int = bounded(1, ge=1)
    engine: Literal["deepspeed", "torch"] = "deepspeed"
    zero_stage: Literal[0, 1, 2, 3] = 0
    accumulate: int = bounded(1, ge=1)  # passes that a worker's share of a step is cut into

    def __post_init__(self) -> None:
        if self.engine == "torch" and self.workers > 1:
            raise ValueError("train.engine=torch runs on one device. Set train.workers=1.")

    def admits(self, caption: str) -> bool:
        return self.min_words <= word_count(caption) <= self.max_words

    def learning_rate_at(self, step: int, steps: int) -> float:
        warmed = min(1.0, (step + 1) / (self.warmup_share * steps + 1))
        decayed = (1 + math.cos(math.pi * step / steps)) / 2 if self.schedule == "cosine" else 1.0
        return self.learning_rate * warmed * decayed
