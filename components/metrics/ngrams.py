"""N-gram counts as sorted integer arrays, so that the metrics need no loop over sentences."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

ORDERS = 4

Ints = NDArray[np.int64]
Reals = NDArray[np.float64]
Sentence = Sequence[str]


class Counts(NamedTuple):
    """One row for each distinct n-gram of each sentence, for one order n."""

    sentence: Ints
    ngram: Ints
    times: Ints


class Matches(NamedTuple):
    """Every pair of rows in which a clip's candidate and a reference of it share an n-gram."""

    candidate_row: Ints
    reference_row: Ints


class Candidates(NamedTuple):
    """Sentences, with a `Counts` and a `Matches` for each order."""

    sentences: Sequence[Sentence]
    clips: Ints  # of each sentence
    lengths: Ints
    counts: list[Counts]
    matches: list[Matches]


class NgramIndex:
    """Gives n-grams ids. Those that it hasn't learned get ids from `len(codes[order])` up."""

    def __init__(self, words: Sequence[str] = (), codes: Sequence[Ints] = ()) -> None:
        self.word_ids = {word: number for number, word in enumerate(words)}
        self.codes = list(codes) or [np.empty(0, np.int64)] * ORDERS  # sorted, for each order

    def count(
        self, sentences: Sequence[Sentence], learn: bool = False
    ) -> tuple[Ints, list[Counts]]:
        """Returns their lengths, and their n-grams of each order."""
        lengths = np.array([len(sentence) for sentence in sentences], np.int64)
        flat = list(itertools.chain.from_iterable(sentences))
        ids = self.word_ids if learn else self.word_ids.copy()
        for word in dict.fromkeys(flat):
            ids.setdefault(word, len(ids))
        words = np.fromiter(map(ids.__getitem__, flat), np.int64, len(flat))
        sentence = np.repeat(np.arange(len(sentences)), lengths)
        words_left = np.cumsum(lengths)[sentence] - np.arange(len(words))
        starts, ngrams, counts = np.arange(len(words)), np.zeros(len(words), np.int64), []
        for order in range(ORDERS):
            fits = words_left[starts] > order
            starts = starts[fits]
            # An n-gram is its first n − 1 words' id, joined with its last word's.
            joined = ngrams[fits] << 32 | words[starts + order]
            codes, ngrams = np.unique(joined, return_inverse=True)
            if learn:
                self.codes[order] = codes
            else:
                ngrams = _ids_among(self.codes[order], codes)[ngrams]
            pairs, count = np.unique(ngrams << 32 | sentence[starts], return_counts=True)
            counts.append(Counts(pairs & 0xFFFFFFFF, pairs >> 32, count))
        return lengths, counts

    def only(self, kept: Sequence[NDArray[np.bool_]]) -> "NgramIndex":
        """Returns the index of some of its n-grams, by order. The parts of each must be
        among them.
        """
        words = [word for word, keep in zip(self.word_ids, kept[0], strict=True) if keep]
        new_ids = [np.cumsum(keep) - 1 for keep in kept]
        codes = [np.arange(len(words))]
        for order in range(1, ORDERS):
            old = self.codes[order][kept[order]]
            codes.append(new_ids[order - 1][old >> 32] << 32 | new_ids[0][old & 0xFFFFFFFF])
        return NgramIndex(words, codes)


class References:
    """Prepared once. N-grams that no reference has get ids from `distinct[order]` up."""

    def __init__(self, by_clip: Sequence[Sequence[Sentence]], words: Sequence[str] = ()) -> None:
        """If `words` lists all of the sentences' words, they are numbered in that order."""
        self.sentences = [sentence for clip in by_clip for sentence in clip]
        self.per_clip = np.array([len(clip) for clip in by_clip])
        self.clip = np.repeat(np.arange(len(by_clip)), self.per_clip)  # of each sentence
        self.first = np.cumsum(self.per_clip) - self.per_clip  # sentence of each clip
        self.index = NgramIndex(words)
        self.lengths, self.counts = self.index.count(self.sentences, learn=True)
        self.distinct = [len(codes) for codes in self.index.codes]
        # Rows come sorted by n-gram and then sentence, so these (n-gram, clip) keys are sorted.
        self._keys = [rows.ngram * len(by_clip) + self.clip[rows.sentence] for rows in self.counts]

    def match(self, sentences: Sequence[Sentence], clips: Ints | None = None) -> Candidates:
        """`clips` has each sentence's clip.

        By default there is one sentence for every clip, in order.
        """
        clips = np.arange(len(sentences)) if clips is None else clips
        lengths, counts = self.index.count(sentences)
        matches = []
        for rows, keys in zip(counts, self._keys, strict=True):
            wanted = rows.ngram * len(self.per_clip) + clips[rows.sentence]
            starts = np.searchsorted(keys, wanted)
            sizes = np.searchsorted(keys, wanted, side="right") - starts
            candidate_row = np.repeat(np.arange(len(wanted)), sizes)
            offsets = starts - (np.cumsum(sizes) - sizes)
            matches.append(Matches(candidate_row, np.arange(sizes.sum()) + offsets[candidate_row]))
        return Candidates(sentences, clips, lengths, counts, matches)

    def clips_with(self, order: int) -> Ints:
        """Returns for each n-gram the number of clips whose references have it."""
        is_first = np.diff(self._keys[order], prepend=-1) > 0
        return np.bincount(self.counts[order].ngram[is_first], minlength=self.distinct[order])


def _ids_among(known: Ints, codes: Ints) -> Ints:
    places = np.searchsorted(known, codes)
    is_known = places < np.searchsorted(known, codes, side="right")
    return np.where(is_known, places, len(known) + np.arange(len(codes)))
