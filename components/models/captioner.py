"""The interface between a model and the one training loop and search."""

import sys
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, ClassVar, NamedTuple

import torch
from safetensors.torch import load_file, save_file
from torch import Tensor, nn

from components.data.batch import Batch, CaptionedBatch, Captions
from components.data.candidate import Candidate
from components.data.loaded_clips import LoadedClips
from components.decoding.config import DecodeConfig
from components.decoding.consensus import by_consensus
from components.decoding.neighbours import Neighbours
from components.decoding.search import DecodeState, Ranked, ranked_beams, search
from components.layers.normalising import Standardise
from components.models.config import ModelConfig
from components.models.explanation import Explanation
from components.text.vocabulary import Tokenizer, Vocabulary


class Phase(NamedTuple):
    """A stretch of training with one loss and its own run of the learning-rate schedule."""

    epochs: int
    loss: Callable[[CaptionedBatch], Tensor]
    learning_rate_scale: float = 1.0
    validates: bool = True  # false while the model can't caption yet


class Captioner(nn.Module, ABC):
    """The base class of every model. A subclass builds its layers, and adds `encode` and `step`.

    Its recipe fields are those of `Config`, and arrive in `self.config`. `self.widths` has the
    width of each stream of features, and `len(self.tokenizer)` is the size of the vocabulary.
    `self.standardise(batch.streams)` centres and scales the features by the training set's.
    """

    Config: ClassVar[type[ModelConfig]] = ModelConfig
    Decode: ClassVar[type[DecodeConfig]] = DecodeConfig
    method_name: ClassVar[str] = ""  # `module:Class`, as a recipe names it

    def __init_subclass__(cls, **options: Any) -> None:
        super().__init_subclass__(**options)
        script = getattr(sys.modules.get(cls.__module__), "__file__", None)
        is_script = cls.__module__ == "__main__" and script and Path(script).stem.isidentifier()
        cls.method_name = (
            f"{Path(str(script)).stem if is_script else cls.__module__}:{cls.__name__}"
        )

    def __init__(self, config: Any, widths: dict[str, int], tokenizer: Tokenizer) -> None:
        super().__init__()
        self.config, self.widths, self.tokenizer = config, widths, tokenizer
        self.standardise = Standardise(widths)
        self.neighbours: Neighbours | None = None
        self.assets: Any = None

    @abstractmethod
    def encode(self, batch: Batch) -> DecodeState:
        """Returns the state before the first word, with one row for each clip.

        A state is anything whose `select(rows)` gives the state of those rows, as `State` does.
        """

    @abstractmethod
    def step(self, tokens: Tensor, state: Any) -> tuple[Tensor, DecodeState]:
        """Reads tokens (rows,). Returns the next ones' logits (rows, vocabulary), and the state."""

    def teacher_forced(self, state: Any, captions: Captions) -> Tensor:
        """Returns the logits of all the captions' tokens, in packed order, from `encode`'s state.

        This takes one `step` at a time. Override it where whole captions can be done faster.
        """
        inputs, _ = captions.packed()
        state, logits = state.select(captions.clip_rows), list[Tensor]()
        for tokens in inputs.data.split(inputs.batch_sizes.tolist()):
            if logits and len(tokens) < len(logits[-1]):
                state = state.select(torch.arange(len(tokens), device=tokens.device))
            following, state = self.step(tokens, state)
            logits.append(following)
        return torch.cat(logits)

    def loss(self, batch: CaptionedBatch) -> Tensor:
        """Returns the sum over the batch's tokens. The loop divides by all workers' tokens."""
        logits = self.teacher_forced(self.encode(batch), batch.captions)
        return self.cross_entropy(logits, batch.captions.packed()[1])

    def phases(self, epochs: int) -> list[Phase]:
        """Returns the stretches of training, each with its own loss."""
        return [Phase(epochs, self.loss)]

    @classmethod
    def make_tokenizer(
        cls, config: Any, sentences: Iterable[str], inherited: Tokenizer | None = None
    ) -> Tokenizer:
        """Returns a tokenizer that knows the sentences, and keeps the ids of an inherited one."""
        known = inherited if isinstance(inherited, Vocabulary) else Vocabulary()
        return known.extended(sentences, config.min_word_count)

    @classmethod
    def load_tokenizer(cls, folder: Path, config: Any) -> Tokenizer:
        """Reads the tokenizer from a model folder."""
        return Vocabulary.load(folder)

    def prepare(self, training: LoadedClips) -> None:
        """Sees the training set once, before the first step."""
        self.standardise.fit({name: table.values for name, table in training.streams.items()})
        self.standardise.keeps_seconds = all(table.is_timed for table in training.streams.values())
        if self.config.neighbours:
            self.neighbours = Neighbours.from_clips(
                training, self.config.neighbours, self.tokenizer
            )
        self.assets = training.assets

    def load_pretrained(self) -> None:
        """Reads the weights that it starts from, unless all come from a model being fine-tuned."""

    def save_weights(self, path: Path) -> None:
        """Writes its weights to this file of a model folder."""
        # Each is copied, since on a GPU an LSTM's weights are views of one buffer.
        named = {tensor: name for name, tensor in self.state_dict(keep_vars=True).items()}
        copies = {n: t.detach().to("cpu", copy=True).contiguous() for t, n in named.items()}
        save_file(copies, path)

    def load_weights(self, path: Path) -> None:
        """Reads what `save_weights` wrote."""
        stored, own = load_file(path), self.state_dict(keep_vars=True)
        # Tied weights are stored once, under any of their names.
        found = {own[name]: values for name, values in stored.items() if name in own}
        self.load_state_dict(stored | {name: found[t] for name, t in own.items() if t in found})

    def save_files(self, folder: Path) -> None:
        """Writes all that it needs beside its weights to a model folder."""
        self.tokenizer.save(folder)
        if self.neighbours:
            self.neighbours.save(folder)

    def load_files(self, folder: Path) -> None:
        """Reads what `save_files` wrote beside the tokenizer."""
        if self.config.neighbours:
            self.neighbours = Neighbours.load(folder, self.tokenizer)

    def captions(self, batch: Batch, config: Any, seed: int = 0) -> list[str]:
        """Returns a caption for each clip: by consensus if it is on, and else from `generate`."""
        if config.samples:
            drawn = by_consensus(self, batch, config, seed)
            return [self.tokenizer.decode(ranked[0][0]) for ranked in drawn]
        return self.generate(batch, config, seed)

    def candidates(self, batch: Batch, config: Any, seed: int = 0) -> list[list[Candidate]]:
        """Returns each clip's draws if consensus is on, and else its beam, with the best first."""
        if config.samples:
            return list(map(self._as_text, by_consensus(self, batch, config, seed)))
        found = ranked_beams(self, self.encode(batch), len(batch.clip_ids), config)
        return list(map(self._as_text, found))

    def generate(self, batch: Batch, config: Any, seed: int = 0) -> list[str]:
        """Returns a caption for each clip. Override it to choose words in another way."""
        found = search(self, self.encode(batch), len(batch.clip_ids), config)
        return [self.tokenizer.decode(tokens) for tokens in found]

    def greedy(self) -> DecodeConfig:
        """Returns the settings that it decodes with for validation."""
        return self.Decode()

    def explain(self, clip: Batch, tokens: Sequence[int], config: Any) -> Explanation:
        """Says what it looked at, for the gallery, given one clip and its caption's tokens."""
        return Explanation({})

    def cross_entropy(self, logits: Tensor, targets: Tensor) -> Tensor:
        """Returns the sum over the tokens, with the recipe's label smoothing while it trains."""
        smoothing = self.config.label_smoothing if self.training else 0.0
        return nn.functional.cross_entropy(
            logits.float(), targets, reduction="sum", label_smoothing=smoothing
        )

    def _as_text(self, ranked: Ranked) -> list[Candidate]:
        return [Candidate(self.tokenizer.decode(tokens), score) for tokens, score in ranked]

    @property
    def device(self) -> torch.device:
        """The device that its weights are on."""
        return next(self.parameters()).device
