"""Per-clip statistics, and the scores that follow from any sum of them."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from components.metrics.bleu import bleu
from components.metrics.meteor.formula import meteor
from components.metrics.ngrams import Reals


def with_count(scores: Reals) -> Reals:
    """Returns the statistics of a metric that is a plain mean over clips."""
    return np.stack([scores, np.ones_like(scores)], axis=1)


def _bleus(totals: Reals) -> dict[str, Reals]:
    return {f"BLEU-{n}": values for n, values in enumerate(bleu(totals).T, 1)}


def _scores(metric: str, totals: Reals) -> dict[str, Reals]:
    if metric == "BLEU":
        return _bleus(totals)
    return {metric: meteor(totals.T) if metric == "METEOR" else totals[:, 0] / totals[:, 1]}


@dataclass(frozen=True)
class Measured:
    """Scores are on the papers' scale: pycocoevalcap's numbers times 100."""

    statistics: Mapping[str, Reals]  # by metric: (clips, its statistics)

    @property
    def clips(self) -> int:
        return len(next(iter(self.statistics.values())))

    def corpus(self) -> dict[str, float]:
        totals = self.combined(lambda _, rows: rows.sum(axis=0, keepdims=True))
        return {name: float(values[0]) for name, values in totals.items()}

    def per_clip(self) -> dict[str, Reals]:
        return self.combined(lambda _, rows: rows)

    def combined(self, add_up: Callable[[str, Reals], Reals]) -> dict[str, Reals]:
        """Gives n scores for each metric, from the (n, statistics) sums that `add_up` makes."""
        return {
            name: 100 * values
            for metric, rows in self.statistics.items()
            for name, values in _scores(metric, add_up(metric, rows)).items()
        }
