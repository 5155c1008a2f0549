"""The interface between a model and the one training loop and search."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import torch
from torch import Tensor, nn

from components.decoding.config import DecodeConfig
from components.decoding.search import DecodeState, search
from components.models.batch import Batch, CaptionedBatch
from components.models.layers import Standardise
from components.settings import Settings, bounded
from components.text.vocabulary import Tokenizer, Vocabulary
from components.training.clips import ClipSet


@dataclass(frozen=True)
class ModelConfig(Settings):
    min_word_count: int = bounded(1, ge=1)
    label_smoothing: float = bounded(0.0, ge=0, lt=1)


class Phase(NamedTuple):
    """A stretch of training with one loss and its own run of the learning-rate schedule."""

    epochs: int
    loss: Callable[[CaptionedBatch], Tensor]
    learning_rate_scale: float = 1.0


class Captioner(nn.Module, ABC):
    config_type: ClassVar[type[ModelConfig]]

    def __init__(self, config: Any, widths: dict[str, int], tokenizer: Tokenizer) -> None:
        super().__init__()
        self.config, self.widths, self.tokenizer = config, widths, tokenizer
        self.standardise = Standardise(widths)

    @classmethod
    def make_tokenizer(
        cls, config: ModelConfig, sentences: Iterable[str], inherited: Tokenizer | None = None
    ) -> Tokenizer:
        known = inherited if isinstance(inherited, Vocabulary) else Vocabulary()
        return known.extended(sentences, config.min_word_count)

    @classmethod
    def load_tokenizer(cls, folder: Path) -> Tokenizer:
        return Vocabulary.load(folder)

    def prepare(self, training: ClipSet) -> None:
        """Sees the training set once, before the first step."""
        self.standardise.fit({name: table.values for name, table in training.streams.items()})

    def phases(self, epochs: int) -> list[Phase]:
        return [Phase(epochs, self.loss)]

    @abstractmethod
    def encode(self, batch: Batch) -> DecodeState:
        """The state before the first word, with one row per clip."""

    @abstractmethod
    def step(self, tokens: Tensor, state: Any) -> tuple[Tensor, DecodeState]:
        """tokens (rows,) -> logits of the next ones (rows, vocabulary), and the new state."""

    @abstractmethod
    def loss(self, batch: CaptionedBatch) -> Tensor:
        """Summed over the batch's tokens. The loop divides by the tokens of all workers."""

    def generate(self, batch: Batch, config: DecodeConfig) -> list[str]:
        """A model that chooses its words or captions in its own way overrides this."""
        found = search(self, self.encode(batch), len(batch.clip_ids), config)
        return [self.tokenizer.decode(tokens) for tokens in found]

    def cross_entropy(self, logits: Tensor, targets: Tensor) -> Tensor:
        smoothing = self.config.label_smoothing if self.training else 0.0
        return nn.functional.cross_entropy(
            logits.float(), targets, reduction="sum", label_smoothing=smoothing
        )

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device
