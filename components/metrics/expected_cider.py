"""The CIDEr that a caption can expect when its references are unknown, but others stand in.

CIDEr-D is nearly linear in its references' vectors, so a weighted crowd of them is one vector.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from components.metrics.cider import Cider, length_agreement
from components.metrics.ngrams import ORDERS, Ints, Reals, References, Sentence

_EDGE = "\n"  # no word
_RARELY_LAST = 0.03


class ExpectedCider:
    def __init__(self, by_clip: Sequence[Sequence[Sentence]]) -> None:
        """by_clip: the known clips' captions. They weigh the n-grams, and may vote."""
        self._references = references = References(by_clip)
        self._cider = Cider(references)
        self._shares = [
            weights / (norms * references.per_clip[references.clip])[rows.sentence]
            for rows, (weights, norms) in zip(references.counts, self._cider.vectors, strict=True)
        ]
        self._clips = [references.clip[rows.sentence] for rows in references.counts]
        self._known = {run for sentence in references.sentences for run in _runs(sentence)}
        said = Counter(word for sentence in references.sentences for word in sentence)
        last = Counter(word for sentence in references.sentences for word in sentence[-1:])
        # One is added, so that a word counts only once it has had its chances.
        self._never_last = {w for w, times in said.items() if last[w] + 1 < _RARELY_LAST * times}
        self._lengths = np.bincount(references.lengths) / len(references.lengths)

    def against_clips(self, sentences: Sequence[Sentence], clip_weights: Reals) -> Reals:
        """With each known clip's captions as references, by that clip's weight."""
        lengths, counts = self._references.count(sentences)
        totals = np.zeros(len(sentences))
        for order, rows in enumerate(counts):
            weights, norms = self._cider.vectorise(order, rows, len(sentences))
            theirs = self._shares[order] * clip_weights[self._clips[order]]
            size = self._references.distinct[order] + 1  # the last serves unknown n-grams
            crowd = np.bincount(self._references.counts[order].ngram, theirs, size)
            # Saying an n-gram again earns nothing, as under CIDEr-D's clipping.
            earned = weights / rows.times * crowd.take(rows.ngram, mode="clip")
            totals += np.bincount(rows.sentence, earned, len(sentences)) / norms
        return totals * self._length_agreement(lengths)

    def against_each_other(self, sentences: Sequence[Sentence], times: Ints) -> Reals:
        """With the other draws as references. times: how often each sentence was drawn."""
        lengths, counts = self._references.count(sentences)
        totals = np.zeros(len(sentences))
        for order, rows in enumerate(counts):
            weights, norms = self._cider.vectorise(order, rows, len(sentences))
            shares = weights / norms[rows.sentence]
            ngrams = np.unique(rows.ngram, return_inverse=True)[1]
            others = np.bincount(ngrams, shares * times[rows.sentence])[ngrams] - shares
            totals += np.bincount(rows.sentence, shares / rows.times * others, len(sentences))
        return totals / max(1, times.sum() - 1) * self._length_agreement(lengths)

    def novelties(self, sentences: Sequence[Sentence]) -> Ints:
        """How many of each one's runs of four words, with its start and end, no caption has."""
        return np.array([sum(run not in self._known for run in _runs(own)) for own in sentences])

    def dangles(self, sentence: Sentence) -> bool:
        """Whether it ends on a word that hardly ever ends a caption, as "with a" does."""
        return not self._never_last.isdisjoint(sentence[-1:])

    def _length_agreement(self, lengths: Ints) -> Reals:
        agreement = length_agreement(lengths[:, None], np.arange(len(self._lengths)))
        return np.asarray(10 / ORDERS * agreement @ self._lengths)


def _runs(sentence: Sentence) -> list[tuple[str, ...]]:
    words = [_EDGE, _EDGE, *sentence, _EDGE]
    return [tuple(words[start : start + ORDERS]) for start in range(len(words) - ORDERS + 1)]
