"""Clips' features, held where batches are quickest to cut from."""

import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import psutil
import torch
from numpy.typing import NDArray

from components.models.batch import Batch, Steps

_SHARE_OF_FREE_MEMORY = 0.4


@dataclass(frozen=True)
class Room:
    """Where features may be held: on the device, else in memory, else in a file in `scratch`."""

    device: torch.device
    scratch: Path | None = None
    workers: int = 1  # that share this machine's memory

    def allocate(self, steps: int, width: int) -> torch.Tensor:
        share = 4 * steps * width / _SHARE_OF_FREE_MEMORY
        if self.device.type == "cuda" and share < torch.cuda.mem_get_info(self.device)[0]:
            return torch.empty(steps, width, device=self.device)
        if share * self.workers < psutil.virtual_memory().available:
            return torch.empty(steps, width)
        with tempfile.TemporaryFile(dir=self.scratch) as file:  # the mapping outlives its name
            return torch.from_numpy(np.memmap(file, np.float32, "w+", shape=(steps, width)))


class StreamTable:
    """One stream of many clips, end to end without padding."""

    def __init__(
        self,
        lengths: Sequence[int],
        width: int,
        arrays: Iterable[tuple[int, NDArray[np.float32]]],
        room: Room,
    ) -> None:
        """arrays: (clip's position, values of shape (steps, width)), in any order."""
        self._lengths = torch.tensor(lengths, dtype=torch.int64)
        self._starts = self._lengths.cumsum(0) - self._lengths
        self._device = room.device
        self.values = room.allocate(sum(lengths), width)
        starts = self._starts.tolist()
        for position, array in arrays:
            self.values[starts[position] : starts[position] + len(array)] = torch.tensor(array)

    def take(self, positions: Sequence[int]) -> Steps:
        chosen = torch.as_tensor(positions)
        lengths = self._lengths[chosen]
        offsets = torch.arange(int(lengths.max())).minimum(lengths[:, None] - 1)
        rows = (self._starts[chosen, None] + offsets).to(self.values.device)
        return Steps(torch.nn.functional.embedding(rows, self.values).to(self._device), lengths)


@dataclass(frozen=True)
class ClipSet:
    ids: Sequence[str]
    streams: dict[str, StreamTable]
    references: Sequence[Sequence[str]] = ()

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def widths(self) -> dict[str, int]:
        return {name: table.values.shape[1] for name, table in self.streams.items()}

    def batch(self, positions: Sequence[int]) -> Batch:
        streams = {name: table.take(positions) for name, table in self.streams.items()}
        return Batch([self.ids[position] for position in positions], streams)
