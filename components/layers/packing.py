"""Where packed tokens lie in a padded grid of rows and steps."""

from collections.abc import Sequence

import torch
from torch import Tensor


class Grid:
    """Moves between packed tokens and padded rows. It may have spare rows and steps."""

    def __init__(
        self, rows_per_step: Sequence[int], device: torch.device, rows: int = 0, steps: int = 0
    ) -> None:
        self._shape = rows or rows_per_step[0], steps or len(rows_per_step)
        real = torch.arange(rows_per_step[0]) < torch.tensor(rows_per_step)[:, None]
        self.steps, own_rows = real.nonzero().to(device, non_blocking=True).unbind(1)
        self._places = own_rows * self._shape[1] + self.steps

    def pad(self, packed: Tensor) -> Tensor:
        """Turns (tokens, width) into (rows, steps, width), which is zero elsewhere."""
        empty = packed.new_zeros(self._shape[0] * self._shape[1], packed.shape[1])
        return empty.index_copy_(0, self._places, packed).view(*self._shape, -1)

    def pack(self, padded: Tensor) -> Tensor:
        return padded.flatten(0, 1).index_select(0, self._places)
