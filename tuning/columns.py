"""What a study's table shows beside its settings: chosen metrics, costs and a paper's figures."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Literal, Self, get_args

from components.settings.base import Settings

Score = Literal["BLEU-1", "BLEU-2", "BLEU-3", "BLEU-4", "METEOR", "ROUGE-L", "CIDEr", "SPICE"]
Cost = Literal["parameters", "training_seconds"]
Metric = Literal[Score, Cost]

SCORES: tuple[str, ...] = get_args(Score)
USUAL_METRICS: tuple[Metric, ...] = ("BLEU-4", "METEOR", "ROUGE-L", "CIDEr")


@dataclass(frozen=True)
class Published(Settings):
    """A paper's test scores. Each row has some of the swept values, and the scores for those."""

    dataset: str
    test_clips: int
    rows: list[dict[str, Any]]

    def __post_init__(self) -> None:
        for name, value in (pair for row in self.rows for pair in row.items()):
            if name in SCORES and not isinstance(value, int | float):
                raise ValueError(f"the published {name} is {value!r}. Give a number.")

    def settings(self) -> list[tuple[str, Any]]:
        """Returns every swept name that a row has, with its value there."""
        return [pair for row in self.rows for pair in row.items() if pair[0] not in SCORES]

    def given(self, fixed: Mapping[str, Any]) -> Self:
        """Returns the rows that remain once these fields are no longer swept, but fixed."""
        rows = (r for r in self.rows if all(fixed.get(n, value) == value for n, value in r.items()))
        return replace(self, rows=[{n: v for n, v in r.items() if n not in fixed} for r in rows])

    def score(self, params: Mapping[str, Any], metric: str) -> float | None:
        for row in self.rows:
            if all(name in SCORES or params.get(name) == value for name, value in row.items()):
                return row.get(metric)
        return None


@dataclass(frozen=True)
class Columns:
    metrics: tuple[Metric, ...] = USUAL_METRICS
    published: Published | None = None

    @property
    def scorers(self) -> tuple[str, ...]:
        """What trials are scored by. The two slow ones are run only if the table shows them."""
        always = ("BLEU", "ROUGE-L", "CIDEr")
        in_order = ("BLEU", "METEOR", "ROUGE-L", "CIDEr", "SPICE")
        return tuple(name for name in in_order if name in always or name in self.metrics)
