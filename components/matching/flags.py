"""Faults that show in a caption's text, and repeats among captions and among clips."""

import math
import re
from collections import Counter, defaultdict, deque
from collections.abc import Sequence

import torch
from torch import Tensor

from components.matching.vector_index import VectorIndex
from components.prompting.endings import has_run_on, is_ended
from components.text.tokens import tokenize

_OPEN_ENDING = re.compile(
    r"(\b(a|an|the|and|or|but|with|of|to|from|into|onto|while|which|whose|their|its)|[,;:(，、…-]"
    r"|\.\.\.)$"
)
_STUTTER = re.compile(r"\b([^\W\d]+)(?:\W+\1\b){3,}", re.IGNORECASE)
_EARLIER_SENTENCE = re.compile(r"\w{3}[.!?] +[A-Z]|[。！？].")
_USUALLY = 0.8  # of the captions
_SHARED_WORDS = 0.8  # of all the words of both
_MOST_COMPARED = 100  # earlier captions for each rare word, so that time grows with their number
_SAME_PICTURES = 0.985  # as a cosine
_CLIPS_COMPARED, _CLIPS_PER_CHUNK = 8, 4096


def loops(caption: str) -> bool:
    """Returns whether it says a phrase three times running, or a sentence twice."""
    return has_run_on(caption, False) or bool(_STUTTER.search(caption))


def cut_off(captions: Sequence[str]) -> list[bool]:
    """Tells which stop in mid-sentence.

    A missing full stop counts only after an earlier sentence, or where most captions have one.
    """
    ended = list(map(is_ended, captions))
    usually_ended = sum(ended) >= _USUALLY * len(captions)
    return [
        bool(_OPEN_ENDING.search(caption.rstrip()[-20:]))
        or (not has_end and (usually_ended or bool(_EARLIER_SENTENCE.search(caption))))
        for caption, has_end in zip(captions, ended, strict=True)
    ]


def near_duplicates(captions: Sequence[str]) -> dict[int, int]:
    """Returns for each caption that shares most of its words with another, that one's position."""
    sets = [frozenset(tokenize(caption)) for caption in captions]
    uses = Counter(word for words in sets for word in words)
    first_with: dict[frozenset[str], int] = {}
    having = defaultdict[str, deque[int]](lambda: deque(maxlen=_MOST_COMPARED))
    twins: dict[int, int] = {}
    for row, words in enumerate(sets):
        found = [first_with[words]] if words in first_with else []
        if words and not found:
            first_with[words] = row
            # Two sets that share so much must share one of their few rarest words.
            count = len(words) - math.ceil(_SHARED_WORDS * len(words) - 1e-9) + 1
            rarest = sorted(words, key=lambda word: (uses[word], word))[:count]
            others = sorted({other for word in rarest for other in having[word]})
            found = [n for n in others if _overlap(words, sets[n]) >= _SHARED_WORDS]
            for word in rarest:
                having[word].append(row)
        for other in found:
            twins.setdefault(row, other)
            twins.setdefault(other, row)
    return twins


def duplicate_clips(means: Tensor) -> dict[int, int]:
    """Takes a unit vector for each clip. Returns the position of each one's twin, if it has one."""
    index, twins = VectorIndex(means), dict[int, int]()
    for clips in torch.arange(len(means)).split(_CLIPS_PER_CHUNK):
        others = index.nearest(means[clips], _CLIPS_COMPARED)
        cosines = (means[others] @ means[clips, :, None])[..., 0]
        best, places = cosines.where(others != clips[:, None], -1).max(1)
        pairs = torch.stack([clips, others.gather(1, places[:, None])[:, 0]], 1)
        twins.update(pairs[best >= _SAME_PICTURES].tolist())
    return twins


def _overlap(first: frozenset[str], second: frozenset[str]) -> float:
    shared = len(first & second)
    return shared / (len(first) + len(second) - shared)
