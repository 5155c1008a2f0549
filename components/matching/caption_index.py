"""Finding clips by the words of their captions."""

import functools
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence

import snowballstemmer
import torch
from torch import Tensor

from components.matching.rivals import RIVALS
from components.text.tokens import tokenize

_stem = functools.lru_cache(2**17)(snowballstemmer.stemmer("english").stemWord)


class CaptionIndex:
    def __init__(self, captions_by_clip: Sequence[Iterable[str]]) -> None:
        clips_with = defaultdict[str, list[int]](list)
        for clip, captions in enumerate(captions_by_clip):
            for stem in {stem for caption in captions for stem in _stems(caption)}:
                clips_with[stem].append(clip)
        self._clips_with = {stem: torch.tensor(clips) for stem, clips in clips_with.items()}
        self._clips = len(captions_by_clip)
        # The rivals count as captions too, so that few captions still show what is common.
        self._in_rivals = Counter(stem for text in RIVALS for stem in _stems(text))
        self._documents = sum(map(bool, captions_by_clip)) + len(RIVALS)

    def shares(self, query: str) -> Tensor:
        """Returns how much of the query each clip's captions hold. Rare words weigh more."""
        held, total = torch.zeros(self._clips), 0.0
        for stem in sorted(_stems(query)):
            clips = self._clips_with.get(stem, torch.empty(0, dtype=torch.long))
            rarity = math.log((self._documents + 2) / (len(clips) + self._in_rivals[stem] + 1))
            held[clips] += rarity
            total += rarity
        return held / (total or 1)


def _stems(text: str) -> set[str]:
    return set(map(_stem, tokenize(text)))
