"""What METEOR knows about each word: its stem, its synonym sets, and if it is a function word."""

import itertools
from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from components.metrics.meteor.tables import Ids, Tables, stems_of

# WordNet's rules for regular inflections, in its order: nouns, verbs, adjectives.
_DETACHMENTS = (
    ("s", ""), ("ses", "s"), ("xes", "x"), ("zes", "z"), ("ches", "ch"), ("shes", "sh"),
    ("men", "man"), ("ies", "y"), ("es", "e"), ("es", ""), ("ed", "e"), ("ed", ""),
    ("ing", "e"), ("ing", ""), ("er", ""), ("est", ""), ("er", "e"), ("est", "e"),
)  # fmt: skip
_SUFFIXES = tuple(suffix for suffix, _ in _DETACHMENTS)


class Words(NamedTuple):
    """By word id."""

    stem: Ids
    is_function: NDArray[np.bool_]
    in_phrases: Ids  # its id in the paraphrase table, or −1
    first_synset: Ids
    synsets: Ids


class Sentences(NamedTuple):
    first_word: Ids  # by sentence; its words run up to the next one's first
    words: Ids


class Lexicon:
    """Grows as it meets new words."""

    def __init__(self, tables: Tables) -> None:
        self._tables = tables
        self._ids: dict[str, int] = {}
        self._stem_ids: defaultdict[bytes, int] = defaultdict(itertools.count().__next__)
        self.synset_ids: defaultdict[str, int] = defaultdict(itertools.count().__next__)
        none = np.empty(0, np.int32)
        self.words = Words(none, np.empty(0, bool), none, np.zeros(1, np.int32), none)

    def encode(self, sentences: Sequence[Sequence[str]]) -> Sentences:
        flat = list(itertools.chain.from_iterable(sentences))
        if new := [word for word in dict.fromkeys(flat) if word not in self._ids]:
            self._learn(new)
        starts = np.cumsum([0, *map(len, sentences)], dtype=np.int32)
        return Sentences(starts, np.fromiter(map(self._ids.__getitem__, flat), np.int32, len(flat)))

    def _learn(self, new: list[str]) -> None:
        self._ids.update(zip(new, itertools.count(len(self._ids))))
        known = self._tables.phrase_words
        # Cut to the table's width, or NumPy would copy the whole table to a wider type.
        spelled = np.array([word.encode() for word in new])
        places = np.searchsorted(known, spelled.astype(known.dtype)).clip(max=len(known) - 1)
        listed, stems = known[places] == spelled, self._tables.stems[places].astype(object)
        stems[~listed] = stems_of(spelled[~listed].tolist())
        synsets = [self._synsets(word) for word in new]
        added = (
            [self._stem_ids[stem] for stem in stems],
            [word in self._tables.function_words for word in new],
            np.where(listed, places, -1),
            self.words.first_synset[-1] + np.cumsum([len(ids) for ids in synsets]),
            [self.synset_ids[name] for names in synsets for name in names],
        )
        pairs = zip(self.words, added, strict=True)
        self.words = Words._make(np.append(old, np.asarray(more, old.dtype)) for old, more in pairs)

    def _synsets(self, word: str) -> list[str]:
        """Of the word as it stands, and of its base forms."""
        synsets = self._tables.synsets
        forms = [word, *(self._tables.irregular.get(word) or self._regular_base(word))]
        return " ".join([synsets.get(form, "") for form in forms]).split()

    def _regular_base(self, word: str) -> list[str]:
        if len(word) > 2 and word.endswith(_SUFFIXES) and not word.endswith("ss"):
            for suffix, ending in _DETACHMENTS:
                base = word.endswith(suffix) and word[: -len(suffix)] + ending
                if base and base in self._tables.synsets:
                    return [base]
        return []
