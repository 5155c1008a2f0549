"""BLEU-1 to BLEU-4 (Papineni et al., 2002), with the closest reference's length."""

import numpy as np

from components.metrics.ngrams import ORDERS, Candidates, Reals, References

# pycocoevalcap adds these to numerators and denominators; they matter when nothing matches.
_ABOVE, _BELOW = 1e-15, 1e-9


def bleu_statistics(references: References, candidates: Candidates) -> Reals:
    """Returns (clips, 10): matched and all n-grams by order, the length, the reference's length."""
    lengths, matched = candidates.lengths, []
    for ours, theirs, pairs in zip(
        candidates.counts, references.counts, candidates.matches, strict=True
    ):
        most = np.zeros_like(ours.times)
        np.maximum.at(most, pairs.candidate_row, theirs.times[pairs.reference_row])
        matched.append(np.bincount(ours.sentence, np.minimum(ours.times, most), len(lengths)))
    written = [np.maximum(lengths - order, 0) for order in range(ORDERS)]
    # The nearest length wins, and of two equally near, the shorter.
    ranked = np.abs(references.lengths - lengths[references.clip]) << 32 | references.lengths
    closest = np.minimum.reduceat(ranked, references.first) & 0xFFFFFFFF
    return np.stack([*matched, *written, lengths, closest], axis=1)


def bleu(statistics: Reals) -> Reals:
    """Turns (..., 10) into (..., 4). A corpus's score comes from its clips' summed statistics."""
    precisions = (statistics[..., :ORDERS] + _ABOVE) / (statistics[..., ORDERS:-2] + _BELOW)
    means = np.cumprod(precisions, axis=-1) ** (1 / np.arange(1, ORDERS + 1))
    ratio = (statistics[..., -2:-1] + _ABOVE) / (statistics[..., -1:] + _BELOW)
    return np.asarray(means * np.exp(np.minimum(0, 1 - 1 / ratio)))
