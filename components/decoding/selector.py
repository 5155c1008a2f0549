"""The random selector: a word is drawn from the likeliest, favouring those like the draft's."""

import zlib
from collections.abc import Sequence
from pathlib import PurePath

import numpy as np
import torch
from torch import Tensor, nn

from components.models.retrieval_guided_config import RetrievalDecodeConfig

_LEAST_CORRELATION = 1e-3  # so that there is a choice even when no candidate is like the draft


class RandomSelector:
    """A `WordChoice` for one search. A clip's draws follow from the seed and its name alone."""

    def __init__(
        self,
        token_table: Tensor,
        drafts: Sequence[Sequence[int]],
        clip_ids: Sequence[str],
        config: RetrievalDecodeConfig,
        seed: int,
    ) -> None:
        self._table, self._config, self._position = token_table, config, 0
        self._centre = token_table.mean(0)  # what all of GPT-2's vectors share is no likeness
        longest = max(map(len, drafts))
        padded = [[*draft, *[draft[-1]] * (longest - len(draft))] for draft in drafts]
        self._drafts = self._standardised(torch.tensor(padded, device=token_table.device))
        # Without folder or extension, so that a video gets the caption that its clip got.
        names = [zlib.crc32(PurePath(id_).stem.encode(errors="replace")) for id_ in clip_ids]
        draws = [np.random.default_rng([seed, name]).random(config.max_words) for name in names]
        self._draws = torch.tensor(np.stack(draws), dtype=torch.float32, device=token_table.device)

    def __call__(self, log_probabilities: Tensor, clips: Tensor) -> Tensor:
        config = self._config
        scores, words = log_probabilities.topk(min(config.candidates, log_probabilities.shape[1]))
        correlation = (self._standardised(words) @ self._drafts[clips].mT).amax(2)
        likeness = config.correlation_power * correlation.clamp(min=_LEAST_CORRELATION).log()
        totals = (scores / config.temperature + likeness).softmax(1).cumsum(1)
        drawn = (totals < self._draws[clips, self._position, None] * totals[:, -1:]).sum(1)
        self._position += 1
        return words.gather(1, drawn[:, None]).squeeze(1)

    def _standardised(self, tokens: Tensor) -> Tensor:
        """Vectors whose dot product is Pearson's correlation."""
        vectors = self._table[tokens] - self._centre
        return nn.functional.normalize(vectors - vectors.mean(-1, keepdim=True), dim=-1)
