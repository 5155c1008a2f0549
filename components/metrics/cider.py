"""CIDEr-D (Vedantam et al., 2015). N-grams are weighed by the clips being scored."""

import numpy as np

from components.metrics.ngrams import ORDERS, Candidates, Counts, Ints, Reals, References

_LENGTH_SIGMA = 6.0


class Cider:
    def __init__(self, references: References) -> None:
        self._references = references
        clips = len(references.per_clip)
        # The last entry serves n-grams that no reference has, which count as seen once.
        self.rarity = [
            np.log(clips / np.append(references.clips_with(order), 1)) for order in range(ORDERS)
        ]
        self.vectors = [
            vectorise(rarity, rows, len(references.lengths))
            for rarity, rows in zip(self.rarity, references.counts, strict=True)
        ]
        self.has_weights = any(weights.any() for weights, _ in self.vectors)

    def per_clip(self, candidates: Candidates) -> Reals:
        """Returns the score of each candidate."""
        references = self._references
        # One pair for each candidate and each reference of its clip.
        sizes, firsts = references.per_clip[candidates.clips], references.first[candidates.clips]
        starts = np.cumsum(sizes) - sizes
        owner = np.repeat(np.arange(len(sizes)), sizes)
        other = np.arange(len(owner)) + (firsts - starts)[owner]
        similarity = np.zeros(len(owner))
        for order, (own_row, their_row) in enumerate(candidates.matches):
            ours, own_norms = vectorise(self.rarity[order], candidates.counts[order], len(sizes))
            theirs, their_norms = self.vectors[order]
            clipped = np.minimum(ours[own_row], theirs[their_row]) * theirs[their_row]
            shift = (starts - firsts)[candidates.counts[order].sentence[own_row]]
            pairs = references.counts[order].sentence[their_row] + shift
            similarity += np.bincount(pairs, clipped, len(owner)) / (
                own_norms[owner] * their_norms[other]
            )
        similarity *= length_agreement(candidates.lengths[owner], references.lengths[other])
        return np.asarray(10 * np.add.reduceat(similarity, starts) / (ORDERS * sizes))


def vectorise(rarity: Reals, rows: Counts, sentences: int) -> tuple[Reals, Reals]:
    """Returns each row's TF-IDF weight, and each sentence's norm (1 where it would be 0)."""
    weights = rows.times * rarity.take(rows.ngram, mode="clip")
    norms = np.sqrt(np.bincount(rows.sentence, weights**2, sentences))
    return weights, np.where(norms > 0, norms, 1)


def length_agreement(lengths: Ints, others: Ints) -> Reals:
    # The reference implementation measures a sentence's length in bigrams.
    gaps = np.maximum(lengths - 1, 0) - np.maximum(others - 1, 0)
    return np.asarray(np.exp(-(gaps**2) / (2 * _LENGTH_SIGMA**2)))
