"""The `model` fields of a recipe that all methods share."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from components.base.progress import note_once
from components.data.feature_set import FeatureSet
from components.settings.base import Settings, bounded
from components.text.word_vectors import word_vector_width

USUAL_NEIGHBOURS, MOST_NEIGHBOURS = 4096, 16_384  # memory grows with the square


@dataclass(frozen=True)
class ModelConfig(Settings):
    """The `model` fields of a recipe. A method adds its own in a frozen dataclass based on this."""

    min_word_count: int = bounded(1, ge=1)
    label_smoothing: float = bounded(0.0, ge=0, lt=1)
    # The most training clips that it keeps, to vote in consensus decoding. None: if that is on.
    neighbours: int | None = field(default=None, metadata={"ge": 0, "le": MOST_NEIGHBOURS})

    def resolved(self) -> Self:
        """Returns itself with the files that it names checked, and named as any worker must."""
        return self

    def pinned(self) -> Self:
        """Returns itself with the revisions of its networks, which may have to be downloaded."""
        return self

    def feature_set(self, features: FeatureSet) -> FeatureSet:
        """Returns the chosen set, with any stream that the model itself decides."""
        return features

    def first_phase(self) -> Self | None:
        """Returns itself with fixed values in the fields that only later phases of training read.

        Trials of a sweep that agree in this train their first phase once. None shares nothing.
        """
        return None

    def remarks(self, streams: Collection[str]) -> list[str]:
        """Returns what the user should be told before training on these streams."""
        return []


@dataclass(frozen=True)
class WordConfig(ModelConfig):
    word_width: int = bounded(256, ge=1)
    tie_words: bool = False  # the output layer's rows are the word vectors, of the decoder's width
    word_vectors: str | None = None  # a GloVe or word2vec file that they start from
    dropout: float = bounded(0.5, ge=0, lt=1)

    def resolved(self) -> Self:
        if not self.word_vectors:
            return self
        path = Path(self.word_vectors).expanduser().absolute()
        width = word_vector_width(path)
        if self.tie_words or width != self.word_width:
            note_once(
                f"To fit {path.name}, model.word_width is {width} and model.tie_words is false."
            )
        return replace(self, word_vectors=str(path), word_width=width, tie_words=False)

    def word_width_at(self, decoder_width: int) -> int:
        return decoder_width if self.tie_words else self.word_width


def require_whole_heads(width: int, heads: int) -> None:
    if width % heads:
        raise ValueError(
            f"model.width is {width}, which {heads} heads can't share evenly. "
            "Set model.heads to a number that divides it."
        )
