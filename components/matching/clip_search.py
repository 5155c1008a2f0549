"""Ranking clips for a text, by their frames and by any captions."""

from collections.abc import Iterable, Sequence

import torch
from torch import Tensor

from components.matching.caption_index import CaptionIndex
from components.matching.frames import ClipFrames, as_match
from components.matching.vector_index import VectorIndex

_LEAST_CANDIDATES, _FRAMES_PER_RESULT = 512, 32
_WORTH_OF_ALL_WORDS = 0.04  # as a cosine; chosen on training and validation clips of MSR-VTT


class ClipSearch:
    """Both indexes name candidates, whose fit is then worked out exactly."""

    def __init__(self, frames: ClipFrames, captions_by_clip: Sequence[Iterable[str]]) -> None:
        self._frames, self._index = frames, VectorIndex(frames.vectors)
        self._captions = CaptionIndex(captions_by_clip)
        self._frames_per_result = max(_FRAMES_PER_RESULT, 4 * len(frames.vectors) // len(frames))

    def best(self, query: str, vector: Tensor, count: int) -> list[tuple[int, float]]:
        """Returns up to `count` clips' positions with their scores, the best first."""
        reach = max(_LEAST_CANDIDATES, self._frames_per_result * count)
        seen = self._frames.clips_of(self._index.nearest(vector[None], reach)[0])
        shares = self._captions.shares(query)
        said = shares.topk(min(len(shares), reach // 4)).indices
        clips = torch.cat([seen, said]).unique()
        fits = self._frames.fits(clips, vector[None])[:, 0] + _WORTH_OF_ALL_WORDS * shares[clips]
        fits, order = fits.sort(descending=True, stable=True)
        return list(zip(clips[order[:count]].tolist(), as_match(fits[:count]), strict=True))
