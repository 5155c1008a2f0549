"""What a model can show, in the gallery, of how it wrote a caption."""

from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor


class Match(NamedTuple):
    """A sentence or phrase that a model drew on, and how strongly."""

    sentence: str
    weight: float


class Attention(NamedTuple):
    """How much each of a caption's tokens looked at each step of a clip."""

    weights: Tensor  # (the caption's tokens, steps)
    seconds: list[float] | None = None  # of each step


class Explanation(NamedTuple):
    """What a model looked at while it wrote one clip's caption."""

    attention: dict[str, Attention]  # by what was attended to
    draft: str | None = None
    retrieved: Sequence[Match] = ()
