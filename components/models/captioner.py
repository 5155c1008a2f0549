"""The interface between a model and the one training loop and search."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from components.decoding.config import DecodeConfig
from components.decoding.search import DecodeState, search
from components.models.batch import Batch, CaptionedBatch, Captions
from components.models.layers import Standardise
from components.retrieval.corpus import Corpus, Match
from components.retrieval.neighbours import Neighbours
from components.text.vocabulary import Tokenizer, Vocabulary
from components.training.clips import ClipSet


class Phase(NamedTuple):
    """A stretch of training with one loss and its own run of the learning-rate schedule."""

    epochs: int
    loss: Callable[[CaptionedBatch], Tensor]
    learning_rate_scale: float = 1.0
    validates: bool = True  # false while the model can't caption yet


class Attention(NamedTuple):
    weights: Tensor  # (the caption's tokens, steps)
    seconds: list[float] | None = None  # of each step


class Explanation(NamedTuple):
    """What a model looked at while it wrote one clip's caption."""

    attention: dict[str, Attention]  # by what was attended to
    draft: str | None = None
    retrieved: Sequence[Match] = ()


class Captioner(nn.Module, ABC):
    def __init__(self, config: Any, widths: dict[str, int], tokenizer: Tokenizer) -> None:
        super().__init__()
        self.config, self.widths, self.tokenizer = config, widths, tokenizer
        self.standardise = Standardise(widths)
        self.neighbours: Neighbours | None = None

    @classmethod
    def make_tokenizer(
        cls, config: Any, sentences: Iterable[str], inherited: Tokenizer | None = None
    ) -> Tokenizer:
        known = inherited if isinstance(inherited, Vocabulary) else Vocabulary()
        return known.extended(sentences, config.min_word_count)

    @classmethod
    def load_tokenizer(cls, folder: Path) -> Tokenizer:
        return Vocabulary.load(folder)

    def prepare(self, training: ClipSet) -> None:
        """Sees the training set once, before the first step."""
        self.standardise.fit({name: table.values for name, table in training.streams.items()})
        self.standardise.keeps_seconds = all(table.is_timed for table in training.streams.values())
        if self.config.neighbours:
            self.neighbours = Neighbours.of(training, self.config.neighbours, self.tokenizer)
        if training.corpus:
            self.use_corpus(training.corpus)

    def load_pretrained(self) -> None:
        """Called unless every weight comes from a model that is being fine-tuned."""

    def use_corpus(self, corpus: Corpus) -> None:
        """For a model that retrieves: the sentences to retrieve from."""
        self.corpus = corpus

    def save_files(self, folder: Path) -> None:
        """All that it needs beside its weights."""
        self.tokenizer.save(folder)
        if self.neighbours:
            self.neighbours.save(folder)

    def load_files(self, folder: Path) -> None:
        """Reads what `save_files` wrote beside the tokenizer."""
        if self.config.neighbours:
            self.neighbours = Neighbours.load(folder, self.tokenizer)

    def phases(self, epochs: int) -> list[Phase]:
        return [Phase(epochs, self.loss)]

    @abstractmethod
    def encode(self, batch: Batch) -> DecodeState:
        """The state before the first word, with one row per clip."""

    @abstractmethod
    def step(self, tokens: Tensor, state: Any) -> tuple[Tensor, DecodeState]:
        """tokens (rows,) -> logits of the next ones (rows, vocabulary), and the new state."""

    @abstractmethod
    def teacher_forced(self, state: Any, captions: Captions) -> Tensor:
        """From the clips' encoding: logits of all captions' tokens, in packed order."""

    def loss(self, batch: CaptionedBatch) -> Tensor:
        """Summed over the batch's tokens. The loop divides by the tokens of all workers."""
        logits = self.teacher_forced(self.encode(batch), batch.captions)
        return self.cross_entropy(logits, batch.captions.packed()[1])

    def generate(self, batch: Batch, config: Any, seed: int = 0) -> list[str]:
        """A model that chooses its words or captions in its own way overrides this."""
        found = search(self, self.encode(batch), len(batch.clip_ids), config)
        return [self.tokenizer.decode(tokens) for tokens in found]

    def greedy(self) -> DecodeConfig:
        """How it decodes for validation."""
        return DecodeConfig()

    def explain(self, clip: Batch, tokens: Sequence[int], config: Any) -> Explanation:
        """clip: a batch of one. tokens: its caption's, without the start and the end."""
        return Explanation({})

    def cross_entropy(self, logits: Tensor, targets: Tensor) -> Tensor:
        smoothing = self.config.label_smoothing if self.training else 0.0
        return nn.functional.cross_entropy(
            logits.float(), targets, reduction="sum", label_smoothing=smoothing
        )

    @property
    def device(self) -> torch.device:
        return next(self.parameters()).device
