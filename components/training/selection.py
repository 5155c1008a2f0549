"""Choosing the final weights.

The candidate after each epoch is a running average of the weights. The last candidate wins
unless an earlier one beats it on validation by more than the noise between clips: on a few
dozen clips, the epoch with the highest CIDEr is mostly the luckiest.
"""

import copy
from collections.abc import Sequence

import numpy as np
import torch
from torch.optim.swa_utils import get_ema_multi_avg_fn

from components.models.captioner import Captioner

_STANDARD_ERRORS = 2.5  # above 2, since the rival is itself the best of many epochs
_LEAST_CLIPS = 20  # fewer give no usable estimate of the noise


class AveragedModel:
    """Its memory reaches back over about `share` of the steps so far in the phase."""

    def __init__(self, model: Captioner, share: float) -> None:
        shared = {id(p): p for p in model.parameters() if not p.requires_grad}
        self.model = copy.deepcopy(model, shared).eval().requires_grad_(False)
        self._source, self._share = model, share

    @torch.no_grad()
    def update(self, steps_done: int) -> None:
        """After the first step, it holds nothing of what it held before."""
        own, new = ([*m.parameters(), *m.buffers()] for m in (self.model, self._source))
        changing = [n for n, old in enumerate(own) if old is not new[n] and old.is_floating_point()]
        move = get_ema_multi_avg_fn(1 - 1 / (1 + self._share * (steps_done - 1)))
        move([own[n] for n in changing], [new[n] for n in changing], None)


def clearly_better(rival: Sequence[float], last: Sequence[float]) -> bool:
    """Returns whether the rival wins beyond the noise, with the scores paired by clip."""
    gains = np.subtract(rival, last)
    if len(gains) < _LEAST_CLIPS:
        return False
    return bool(gains.mean() > _STANDARD_ERRORS * gains.std(ddof=1) / np.sqrt(len(gains)))
