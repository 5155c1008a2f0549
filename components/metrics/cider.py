"""CIDEr-D (Vedantam et al., 2015). N-grams are weighed by the clips being scored."""

import numpy as np

from components.metrics.ngrams import ORDERS, Candidates, Counts, Ints, Reals, References

_LENGTH_SIGMA = 6.0


class Cider:
    def __init__(self, references: References) -> None:
        self._references = references
        clips = len(references.per_clip)
        # The last entry serves n-grams that no reference has, which count as seen once.
        self._rarity = [
            np.log(clips / np.append(references.clips_with(order), 1)) for order in range(ORDERS)
        ]
        self._vectors = [
            self._vectorise(order, rows, len(references.lengths))
            for order, rows in enumerate(references.counts)
        ]
        self.has_weights = any(weights.any() for weights, _ in self._vectors)

    def per_clip(self, candidates: Candidates) -> Reals:
        references = self._references
        similarity = np.zeros(len(references.lengths))  # of each reference to its clip's candidate
        for order, (own_row, their_row) in enumerate(candidates.matches):
            own, own_norms = self._vectorise(
                order, candidates.counts[order], len(candidates.lengths)
            )
            theirs, their_norms = self._vectors[order]
            clipped = np.minimum(own[own_row], theirs[their_row]) * theirs[their_row]
            sentences = references.counts[order].sentence[their_row]
            products = np.bincount(sentences, clipped, len(similarity))
            similarity += products / (own_norms[references.clip] * their_norms)
        gaps = _bigrams(candidates.lengths)[references.clip] - _bigrams(references.lengths)
        similarity *= np.exp(-(gaps**2) / (2 * _LENGTH_SIGMA**2))
        totals = np.add.reduceat(similarity, references.first)
        return np.asarray(10 * totals / (ORDERS * references.per_clip))

    def _vectorise(self, order: int, rows: Counts, sentences: int) -> tuple[Reals, Reals]:
        """Each row's TF-IDF weight, and each sentence's norm (1 where it would be 0)."""
        weights = rows.times * self._rarity[order].take(rows.ngram, mode="clip")
        norms = np.sqrt(np.bincount(rows.sentence, weights**2, sentences))
        return weights, np.where(norms > 0, norms, 1)


def _bigrams(lengths: Ints) -> Ints:
    """The reference implementation measures a sentence's length in bigrams."""
    return np.maximum(lengths - 1, 0)
