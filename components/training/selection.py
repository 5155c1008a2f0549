"""Choosing the final weights.

The candidate after each epoch is a running average of the weights. The last candidate wins
unless an earlier one beats it on validation by more than the noise between clips: on a few
dozen clips, the epoch with the highest CIDEr is mostly the luckiest.
"""

import copy
from collections.abc import Sequence

import numpy as np
import torch

from components.models.captioner import Captioner

_STANDARD_ERRORS = 2.5  # above 2, since the rival is itself the best of many epochs
_LEAST_CLIPS = 20  # fewer give no usable estimate of the noise


class AveragedModel:
    """Its memory reaches back over about `share` of the steps so far."""

    def __init__(self, model: Captioner, share: float) -> None:
        shared = {id(p): p for p in model.parameters() if not p.requires_grad}
        self.model = copy.deepcopy(model, shared).eval().requires_grad_(False)
        self._source, self._share = model, share

    @torch.no_grad()
    def update(self, steps_done: int) -> None:
        weight = 1 / (1 + self._share * (steps_done - 1))
        sources = [*self._source.parameters(), *self._source.buffers()]
        for averaged, new in zip(
            [*self.model.parameters(), *self.model.buffers()], sources, strict=True
        ):
            if averaged is not new and averaged.is_floating_point():
                averaged.lerp_(new, weight)


def clearly_better(rival: Sequence[float], last: Sequence[float]) -> bool:
    """Returns whether the rival wins beyond the noise, with the scores paired by clip."""
    gains = np.subtract(rival, last)
    if len(gains) < _LEAST_CLIPS:
        return False
    return bool(gains.mean() > _STANDARD_ERRORS * gains.std(ddof=1) / np.sqrt(len(gains)))
