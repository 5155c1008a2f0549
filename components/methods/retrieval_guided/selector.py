"""The random selector: a word is drawn from the likeliest, favouring those like the draft's."""

import zlib
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from components.data.clips import bare_name
from components.methods.retrieval_guided.config import RetrievalDecodeConfig

_LEAST_CORRELATION = 0.05  # so that probability decides among words that aren't like the draft's
_SAME_WORD = 0.5  # a word this like one of the draft's says it


class RandomSelector:
    """A `WordChoice` for one search. A clip's draws follow from the seed and its name alone.

    A word of the draft counts until it has been said, or favouring it would repeat it.
    """

    def __init__(
        self,
        token_table: Tensor,
        drafts: Sequence[Sequence[int]],
        end: int,
        clip_ids: Sequence[str],
        config: RetrievalDecodeConfig,
        seed: int,
    ) -> None:
        self._table, self._config, self._position = token_table, config, 0
        self._centre = token_table.mean(0)  # what all of GPT-2's vectors share is no likeness
        longest, device = max(map(len, drafts)), token_table.device
        padded = torch.tensor([[*draft, *[end] * (longest - len(draft))] for draft in drafts])
        self._drafts, self._unsaid = (
            self._standardised(padded.to(device)),
            (padded != end).to(device),
        )
        self._end, self._lengths = end, self._unsaid.sum(1, keepdim=True)
        # By the bare name, so that a video gets the caption that its clip got.
        names = [zlib.crc32(bare_name(id_).encode(errors="replace")) for id_ in clip_ids]
        draws = [np.random.default_rng([seed, name]).random(config.max_words) for name in names]
        self._draws = torch.tensor(np.stack(draws), dtype=torch.float32, device=device)

    def __call__(self, log_probabilities: Tensor, clips: Tensor) -> Tensor:
        config = self._config
        scores, words = log_probabilities.topk(min(config.candidates, log_probabilities.shape[1]))
        unsaid = self._unsaid[clips]
        correlations = self._standardised(words) @ self._drafts[clips].mT * unsaid[:, None]
        correlation, likest = correlations.max(2)
        # Ending is as like the draft as the share of the draft that has been said.
        said = 1 - unsaid.sum(1, keepdim=True) / self._lengths[clips]
        correlation = correlation.where(words != self._end, said)
        likeness = config.correlation_power * correlation.clamp(min=_LEAST_CORRELATION).log()
        totals = (scores / config.temperature + likeness).softmax(1).cumsum(1)
        drawn = (totals < self._draws[clips, self._position, None] * totals[:, -1:]).sum(1, True)
        echoes = correlation.gather(1, drawn).squeeze(1) > _SAME_WORD
        self._unsaid[clips[echoes], likest.gather(1, drawn).squeeze(1)[echoes]] = False
        self._position += 1
        return words.gather(1, drawn).squeeze(1)

    def _standardised(self, tokens: Tensor) -> Tensor:
        """Vectors whose dot product is Pearson's correlation."""
        vectors = self._table[tokens] - self._centre
        return nn.functional.normalize(vectors - vectors.mean(-1, keepdim=True), dim=-1)
