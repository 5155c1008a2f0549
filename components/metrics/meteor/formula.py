"""METEOR's parameters for English, and its score from statistics that add up over a corpus."""

from typing import Any

ALPHA, BETA, GAMMA, DELTA = 0.85, 0.2, 0.6, 0.75
EXACT, STEM, SYNONYM, PARAPHRASE = range(4)
WEIGHTS = (1.0, 0.6, 0.8, 0.6)

# The first four count a content word as δ, and a function word as 1 − δ.
STATISTICS = 6
LENGTH, REF_LENGTH, MATCHED, REF_MATCHED, MATCHED_WORDS, CHUNKS = range(STATISTICS)


def meteor(statistics: Any) -> Any:
    """Scores one row of statistics, or an array with the statistics on its first axis."""
    tiny = 1e-300  # nothing matched, or nothing written, scores 0
    precision = statistics[MATCHED] / (statistics[LENGTH] + tiny)
    recall = statistics[REF_MATCHED] / (statistics[REF_LENGTH] + tiny)
    mean = precision * recall / (ALPHA * precision + (1 - ALPHA) * recall + tiny)
    fragmentation = statistics[CHUNKS] / (statistics[MATCHED_WORDS] / 2 + tiny)
    return mean * (1 - GAMMA * fragmentation**BETA)
