"""Clips' features, held where batches are quickest to cut from."""

import hashlib
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import psutil
import torch

from components.data.batch import Batch, Steps
from components.data.feature_set import Features

_SHARE_OF_FREE_MEMORY = 0.4
_CLIPS_PER_COPY = 256  # from a GPU, where each copy waits for all that shares it


@dataclass(frozen=True)
class FeatureMemory:
    """Holds features on the device, or else in memory, or else in a file in `scratch`."""

    device: torch.device
    scratch: Path | None = None
    workers: int = 1  # that share this machine's memory

    def allocate(self, steps: int, width: int, dtype: str) -> torch.Tensor:
        share = np.dtype(dtype).itemsize * steps * width / _SHARE_OF_FREE_MEMORY
        if self.device.type == "cuda" and share < torch.cuda.mem_get_info(self.device)[0]:
            return torch.empty(steps, width, dtype=getattr(torch, dtype), device=self.device)
        if share * self.workers < psutil.virtual_memory().available:
            return torch.empty(steps, width, dtype=getattr(torch, dtype))
        with tempfile.TemporaryFile(dir=self.scratch) as file:  # the mapping outlives its name
            return torch.from_numpy(np.memmap(file, dtype, "w+", shape=(steps, width)))


class StreamTable:
    """One stream of many clips, end to end without padding."""

    def __init__(
        self,
        lengths: Sequence[int],
        width: int,
        clips: Iterable[tuple[int, Features]],
        memory: FeatureMemory,
        dtype: str = "float32",
    ) -> None:
        """Takes each clip's position and features, in any order."""
        self._lengths = torch.tensor(lengths, dtype=torch.int64)
        self._starts = self._lengths.cumsum(0) - self._lengths
        self._device = memory.device
        self.values = memory.allocate(sum(lengths), width, dtype)
        starts, times, timed = self._starts.tolist(), np.zeros(sum(lengths), np.float32), True
        for position, (values, seconds) in clips:
            rows = slice(starts[position], starts[position] + len(values))
            self.values[rows].copy_(torch.tensor(values), non_blocking=True)
            times[rows], timed = seconds or 0, timed and seconds is not None
        self._seconds = torch.from_numpy(times) if timed else None

    @classmethod
    def from_features(cls, clips: Sequence[Features], memory: FeatureMemory) -> "StreamTable":
        lengths, first = [len(clip.values) for clip in clips], clips[0].values
        dtype = "float16" if first.dtype == np.float16 else "float32"
        return cls(lengths, first.shape[1], enumerate(clips), memory, dtype)

    @property
    def is_timed(self) -> bool:
        return self._seconds is not None

    def bytes_by_clip(self) -> Iterator[bytes]:
        groups = self._lengths.split(_CLIPS_PER_COPY)
        parts = self.values.split([int(lengths.sum()) for lengths in groups])
        for lengths, part in zip(groups, parts, strict=True):
            yield from (own.numpy().tobytes() for own in part.cpu().split(lengths.tolist()))

    def take(self, positions: Sequence[int]) -> Steps:
        chosen = torch.as_tensor(positions)
        lengths = self._lengths[chosen]
        if not lengths.any():
            nothing = torch.zeros(len(chosen), 1, self.values.shape[1], device=self._device)
            return Steps(nothing, lengths, None if self._seconds is None else nothing[..., 0])
        offsets = torch.arange(int(lengths.max())).minimum(lengths[:, None] - 1)
        rows = (self._starts[chosen, None] + offsets).clamp(min=0)
        # A copy that blocks would make every step wait until the GPU has caught up.
        places = rows.to(self.values.device, non_blocking=True)
        values, seconds = torch.nn.functional.embedding(places, self.values), None
        if self._seconds is not None:
            seconds = self._seconds[rows].to(self._device, non_blocking=True)
        return Steps(values.to(self._device).float(), lengths, seconds)


@dataclass(frozen=True)
class LoadedClips:
    """Clips whose features are in tensors, ready to be cut into batches."""

    ids: Sequence[str]
    streams: dict[str, StreamTable]
    references: Sequence[Sequence[str]] = ()
    augmented: Sequence[dict[str, StreamTable]] = ()  # other views of the streams made of pictures
    assets: Any = None  # for a method that has some
    prompts: Sequence[Sequence[str | None]] = ()  # of each reference, if the dataset has any

    def __len__(self) -> int:
        return len(self.ids)

    @property
    def widths(self) -> dict[str, int]:
        return {name: table.values.shape[1] for name, table in self.streams.items()}

    def feature_marks(self) -> list[str]:
        """Returns a hash of all the features of each clip."""
        streams = [self.streams[name].bytes_by_clip() for name in sorted(self.streams)]
        joined = map(b"".join, zip(*streams, strict=True))
        return [hashlib.sha256(features).hexdigest()[:16] for features in joined]

    def batch(self, positions: Sequence[int], view: int = 0) -> Batch:
        """Returns these clips.

        The view is any number: it cycles through the plain and augmented ones.
        """
        tables = self.streams | [{}, *self.augmented][view % (1 + len(self.augmented))]
        streams = {name: table.take(positions) for name, table in tables.items()}
        return Batch([self.ids[position] for position in positions], streams)
