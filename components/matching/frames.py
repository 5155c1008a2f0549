"""The measure of how well a text fits a clip, which is called `match`.

It starts from the cosine between the text and a mean of the clip's frames, in which the frames that
are more like the text weigh more. Some clips are a little like every text, so a part of what the
clip gives to the rivals, a fixed list of everyday descriptions, is taken off.
"""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import normalize

# All were chosen for SigLIP base, on training and validation clips of MSR-VTT.
_FRAME_TEMPERATURE, _RIVAL_TEMPERATURE, _RIVAL_SHARE = 0.05, 0.02, 0.6
_EVEN_ODDS, _ODDS_SCALE = 0.0245, 0.015

_OTHER_CLIPS, _ENOUGH_OTHER_CLIPS = 256, 10
_FRAMES_PER_CHUNK = 4096


def as_match(fits: Tensor) -> list[float]:
    """Scales fits from 0 to 1, where 0.5 is as likely a clip's own caption as another's."""
    return [round(value, 5) for value in ((fits - _EVEN_ODDS) / _ODDS_SCALE).sigmoid().tolist()]


class ClipFrames:
    """The frames of many clips as unit vectors, end to end."""

    def __init__(
        self, counts: Sequence[int], clips: Iterable[tuple[int, NDArray[Any]]], rivals: Tensor
    ) -> None:
        """Takes each clip's position and (frames, width) in any order, and the rivals' vectors."""
        self._counts = torch.tensor(counts)
        self._starts = self._counts.cumsum(0) - self._counts
        self.vectors = torch.empty(sum(counts), rivals.shape[1], dtype=torch.float16)
        starts = self._starts.tolist()
        for position, values in clips:
            rows = slice(starts[position], starts[position] + len(values))
            self.vectors[rows] = normalize(torch.tensor(values, dtype=torch.float32))
        self._chunk = max(1, _FRAMES_PER_CHUNK // max(counts))
        chunks = torch.arange(len(counts)).split(self._chunk)
        self._handicaps = _RIVAL_SHARE * torch.cat(
            [_soft_maximum(self._cosines(chunk, rivals), 1) for chunk in chunks]
        )

    def __len__(self) -> int:
        return len(self._counts)

    def clips_of(self, frames: Tensor) -> Tensor:
        return torch.searchsorted(self._starts, frames, right=True) - 1

    def fits(self, clips: Tensor, texts: Tensor) -> Tensor:
        """Takes (clips,) and (texts, width), and returns (clips, texts)."""
        cosines = torch.cat([self._cosines(chunk, texts) for chunk in clips.split(self._chunk)])
        return cosines - self._handicaps[clips, None]

    def fits_of_pairs(self, clips: Tensor, texts: Tensor) -> Tensor:
        """Takes a text for each of the clips, which may repeat, and returns (pairs,).

        A text that fits the other clips more than the other texts do is marked down for that.
        """
        others = torch.linspace(0, len(self) - 1, min(len(self), _OTHER_CLIPS)).round().long()
        own, elsewhere = [], []
        for part, vectors in zip(clips.split(self._chunk), texts.split(self._chunk), strict=True):
            own.append(self._cosines(part, vectors[:, None])[:, 0] - self._handicaps[part])
            fits = self.fits(others, vectors).where(others[:, None] != part, -1)
            elsewhere.append(_soft_maximum(fits, 0))
        if len(self) == 1:
            return torch.cat(own)
        share = _RIVAL_SHARE * len(others) / (len(others) + _ENOUGH_OTHER_CLIPS)
        return torch.cat(own) - share * (torch.cat(elsewhere) - torch.cat(elsewhere).mean())

    def means(self) -> Tensor:
        """Returns a unit vector for each clip."""
        chunks = map(self._padded, torch.arange(len(self)).split(self._chunk))
        return torch.cat([normalize((frames * real).sum(1)) for frames, real in chunks])

    def _cosines(self, clips: Tensor, texts: Tensor) -> Tensor:
        """The texts are (texts, width), or (clips, texts, width) if each clip has its own."""
        frames, real = self._padded(clips)
        each = frames @ texts.mT  # (clips, frames, texts)
        weights = (each / _FRAME_TEMPERATURE).where(real, -torch.inf).softmax(1)
        lengths = (frames @ frames.mT @ weights * weights).sum(1).sqrt()
        return (weights * each).sum(1) / lengths.clamp(min=1e-6)

    def _padded(self, clips: Tensor) -> tuple[Tensor, Tensor]:
        """Returns (clips, frames, width), and (clips, frames, 1), which is true on real frames."""
        offsets = torch.arange(int(self._counts[clips].max()))
        real = offsets < self._counts[clips, None]
        rows = self._starts[clips, None] + offsets * real
        return torch.nn.functional.embedding(rows, self.vectors).float(), real[..., None]


def _soft_maximum(values: Tensor, axis: int) -> Tensor:
    total = (values / _RIVAL_TEMPERATURE).logsumexp(axis)
    return _RIVAL_TEMPERATURE * (total - math.log(values.shape[axis]))
