"""Telling a gain from noise, by resampling clips. Both tests are seeded."""

from collections.abc import Callable, Iterator

import numpy as np

from components.metrics.measured import Measured
from components.metrics.ngrams import Reals

RESAMPLES, SHUFFLES = 1000, 10_000
_CELLS_AT_ONCE = 2**18

Interval = tuple[float, float]


def intervals(measured: Measured, baseline: Measured | None = None) -> dict[str, Interval]:
    """Returns the 95% bootstrap intervals of the scores, or of their gains over a baseline."""
    random, clips = np.random.default_rng(0), measured.clips

    def resampled(rows: int) -> dict[str, Reals]:
        draws = (random.integers(clips, size=clips) for _ in range(rows))
        times = np.array([np.bincount(drawn, minlength=clips) for drawn in draws], np.float64)
        scores = measured.combined(lambda _, rows: times @ rows)
        base = baseline.combined(lambda _, rows: times @ rows) if baseline else {}
        return {name: values - base.get(name, 0) for name, values in scores.items()}

    bounds = {n: np.percentile(v, (2.5, 97.5)) for n, v in _repeated(resampled, RESAMPLES, clips)}
    return {name: (float(low), float(high)) for name, (low, high) in bounds.items()}


def p_values(measured: Measured, baseline: Measured) -> dict[str, float]:
    """Tests by paired randomisation how often swapping clips' captions gives as large a gap."""
    random, clips = np.random.default_rng(0), measured.clips

    def gaps(swapped: Reals) -> dict[str, Reals]:
        moved = {
            metric: swapped @ (baseline.statistics[metric] - rows)
            for metric, rows in measured.statistics.items()
        }
        first = measured.combined(lambda metric, rows: rows.sum(axis=0) + moved[metric])
        second = baseline.combined(lambda metric, rows: rows.sum(axis=0) - moved[metric])
        return {name: np.abs(first[name] - second[name]) for name in first}

    def shuffled(rows: int) -> dict[str, Reals]:
        return gaps(random.integers(2, size=(rows, clips), dtype=bool).astype(np.float64))

    seen = gaps(np.zeros((1, clips)))
    return {
        name: float((1 + np.sum(by_chance >= seen[name] - 1e-9)) / (1 + SHUFFLES))
        for name, by_chance in _repeated(shuffled, SHUFFLES, clips)
    }


def _repeated(
    draw: Callable[[int], dict[str, Reals]], times: int, clips: int
) -> Iterator[tuple[str, Reals]]:
    """`times` draws of each metric, a few at once so that memory doesn't grow with both."""
    size = max(1, _CELLS_AT_ONCE // clips)
    parts = [draw(min(size, times - start)) for start in range(0, times, size)]
    return ((name, np.concatenate([part[name] for part in parts])) for name in parts[0])
