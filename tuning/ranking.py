"""Trials as the rows of a table: seeds and folds together, best on validation first."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev, variance
from typing import Literal, NamedTuple

from components.base.digest import digest
from components.base.lazy import lazy_imports
from tuning.ledger import Trial
from tuning.study import REPEATS, Params

with lazy_imports():
    from scipy.stats import t


SIGNIFICANCE = 0.05


class Spread(NamedTuple):
    mean: float
    deviation: float | None  # between seeds and folds


class Gap(NamedTuple):
    """A row's validation CIDEr, less that of the first row."""

    size: float
    margin: float  # half of its 95% interval
    p_value: float


@dataclass
class Row:
    params: Params  # without the seed and the fold
    trials: list[Trial]
    gap: Gap | None = None

    @property
    def finished(self) -> list[Trial]:
        return [trial for trial in self.trials if trial.status == "finished"]

    def spread(self, split: Literal["val", "test", "cost"], metric: str) -> Spread | None:
        trials = self.finished or self.trials
        scores = [{"val": t.val_scores, "test": t.scores, "cost": t.costs}[split] for t in trials]
        values = [
            by_metric[metric]
            for by_metric in scores
            if by_metric and by_metric.get(metric) is not None
        ]
        return Spread(fmean(values), stdev(values) if values[1:] else None) if values else None


def ranked(trials: Sequence[Trial]) -> list[Row]:
    rows: dict[str, Row] = {}
    for trial in trials:
        params = {name: value for name, value in trial.params.items() if name not in REPEATS}
        rows.setdefault(digest(params), Row(params, [])).trials.append(trial)

    def standing(row: Row) -> tuple[bool, float]:
        score = row.spread("val", "CIDEr")
        return bool(row.finished), score.mean if score else -1.0

    best, *others = sorted(rows.values(), key=standing, reverse=True)
    for row in others:
        row.gap = _gap(best.finished, row.finished)
    return [best, *others]


def best_trial(rows: Sequence[Row]) -> Trial | None:
    return max(rows[0].finished, key=lambda trial: trial.score or 0.0, default=None)


def _cider_by_seed(trials: Sequence[Trial]) -> list[dict[str, float]]:
    """Each clip's. A seed's folds hold different clips, and so count as one trial."""
    by_seed: dict[int | None, dict[str, float]] = {}
    for trial in trials:
        by_seed.setdefault(trial.params.get("seed"), {}).update(trial.val_cider)
    return list(by_seed.values())


def _gap(first: Sequence[Trial], second: Sequence[Trial]) -> Gap | None:
    """Welch's test on CIDEr, with the noise between clips added to that between seeds.

    Seeds alone would call a gap real that other validation clips would reverse.
    """
    sides = [_cider_by_seed(trials) for trials in (first, second)]
    if not all(sides):
        return None
    clips = sorted(set.intersection(*(set(seed) for side in sides for seed in side)))
    if len(clips) < 2:
        return None
    gaps = [
        fmean(seed[clip] for seed in sides[1]) - fmean(seed[clip] for seed in sides[0])
        for clip in clips
    ]
    by_seed = [[fmean(map(seed.__getitem__, clips)) for seed in side] for side in sides]
    samples = [sample for sample in (gaps, *by_seed) if len(sample) > 1]
    noises = [(variance(sample) / len(sample), len(sample) - 1) for sample in samples]
    if not (total := sum(noise for noise, _ in noises)):
        return Gap(fmean(gaps), 0.0, 0.0 if fmean(gaps) else 1.0)
    freedom = total**2 / sum(noise**2 / degrees for noise, degrees in noises)
    margin = float(t.isf(SIGNIFICANCE / 2, freedom) * total**0.5)
    return Gap(fmean(gaps), margin, float(2 * t.sf(abs(fmean(gaps)) / total**0.5, freedom)))
