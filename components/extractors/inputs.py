"""What the frame stage hands to a stream's network."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from numpy.typing import NDArray
from torch import Tensor

Preprocess = Callable[[NDArray[Any]], Tensor]  # a (height, width, 3) uint8 picture -> its input
Embed = Callable[[Tensor], Tensor]  # a batch of inputs -> (inputs, width), or a sequence for each


class Stretch(NamedTuple):
    """The part of one input's sequence whose mean is a step."""

    row: int
    start: int
    stop: int


class Inputs(NamedTuple):
    """For one clip's stream. Each input is a step, unless there are stretches."""

    values: NDArray[Any]  # (inputs, …); with no inputs, (0, the stream's width)
    seconds: list[float]  # of each step
    stretches: Sequence[Stretch] = ()


def step_count(duration: float, seconds: float, most: int) -> int:
    """Returns how many equal steps of about `seconds` a stretch is cut into."""
    return max(1, min(round(duration / seconds), most))
