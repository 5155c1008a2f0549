"""What the API's functions return. Each prints as its command does.

`table` is a result's rows as a pandas DataFrame, and `as_json()` is what `--json` prints.
"""

import html
import io
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from typing import Any, Self

from rich.console import Console

from components.base.lazy import lazy_imports
from components.base.progress import PLAIN_TEXT
from reelcap import display

with lazy_imports():
    import pandas


ScoreTable = dict[str, float | None]  # by metric; CIDEr is None where it is undefined
Row = dict[str, Any]


class Result(ABC):
    """What all results have."""

    @abstractmethod
    def as_json(self) -> Any:
        """Returns what the command prints with `--json`."""

    @abstractmethod
    def print_to(self, console: Console) -> None:
        """Prints it for people."""

    @abstractmethod
    def _table_rows(self) -> list[Row]: ...

    @property
    def table(self) -> "pandas.DataFrame":
        """Its rows, as a DataFrame."""
        return pandas.DataFrame(self._table_rows())

    @property
    def has_failures(self) -> bool:
        """Whether any video or trial failed, which gives the command status 3."""
        return False

    def __repr__(self) -> str:
        self.print_to(Console(file=(text := io.StringIO()), **PLAIN_TEXT, width=120))
        return text.getvalue().rstrip()

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(repr(self))}</pre>"


@dataclass(frozen=True, repr=False, kw_only=True)
class _Report(Result):
    _json: Row = field(compare=False)

    @classmethod
    def from_json(cls, report: Row) -> Self:
        names = {field.name for field in fields(cls)}
        return cls(_json=report, **{name: report[name] for name in names & report.keys()})

    def as_json(self) -> Row:
        return self._json

    def _table_rows(self) -> list[Row]:
        return [self._json]

    @property
    def has_failures(self) -> bool:
        return bool(self._json.get("failed") or self._json.get("failed_trials"))


class _Rows(Result, Sequence[Row]):
    """A list of dictionaries, which a notebook shows as a table."""

    def __init__(self, rows: list[Row]) -> None:
        self.rows = rows

    def __getitem__(self, index: Any) -> Any:
        return self.rows[index]

    def __len__(self) -> int:
        return len(self.rows)

    def as_json(self) -> list[Row]:
        return self.rows

    def _table_rows(self) -> list[Row]:
        return self.rows

    @property
    def has_failures(self) -> bool:
        return any("error" in row for row in self.rows)

    def _repr_html_(self) -> str:
        return str(self.table.to_html(max_rows=60, na_rep=""))


class Captions(_Rows):
    """Each row has `video`, any `start` and `end`, and `caption` or `error`.

    If they were asked for, it has `candidates` and `match`. One whose sidecar was there already
    has `skipped`.
    """

    @property
    def captions(self) -> list[str | None]:
        """The captions alone, with None for a video that failed."""
        return [row.get("caption") for row in self.rows]

    def print_to(self, console: Console) -> None:
        display.captions(self.rows, console)


class Search(_Rows):
    """Each row has a `query` and its `results`. Its table has a row for each result."""

    @property
    def has_failures(self) -> bool:
        return any("errors" in row for row in self.rows)

    def print_to(self, console: Console) -> None:
        display.search(self.rows, console)

    def _table_rows(self) -> list[Row]:
        return [{"query": row["query"]} | found for row in self.rows for found in row["results"]]


class Keyframes(_Rows):
    """Each row has `video`, with its `frames` and their `seconds`, or with an `error`."""

    def print_to(self, console: Console) -> None:
        display.keyframes(self.rows, console)


class Diagnosis(_Rows):
    """Each row has a `check`, with what was `found` or an `error`, and on a cluster any `node`."""

    def print_to(self, console: Console) -> None:
        display.diagnosis(self.rows, console)


class StoredStreams(_Rows):
    """Each row has a `set`, `stream`, `network`, `frames`, `clips`, `bytes` and `folder`."""

    def print_to(self, console: Console) -> None:
        display.stored_features(self.rows, console)


@dataclass(frozen=True, repr=False, kw_only=True)
class Inspection(_Report):
    """A dataset's counts, each by split, and its problems. Its table has a row for each split."""

    annotations: list[str]
    summary: str  # the line that every command prints of how it read the dataset
    readings: list[Row]  # each has `file`, `known_as`, `columns` by use, `ignored` and `is_cut`
    splits_from: str
    clips: dict[str, int]
    videos: dict[str, int]
    captions: dict[str, int]
    problems: list[str]
    missing_clips: list[str]

    def print_to(self, console: Console) -> None:
        display.inspection(self._json, console)

    def _table_rows(self) -> list[Row]:
        counts = {"clips": self.clips, "videos": self.videos, "captions": self.captions}
        return [{"split": s} | {kind: n[s] for kind, n in counts.items()} for s in self.clips]


@dataclass(frozen=True, repr=False, kw_only=True)
class Extraction(_Report):
    """How many clips were extracted, were stored already, failed, or have no video."""

    annotations: list[str]
    extracted: int
    cached: int
    failed: int
    missing: int
    missing_clips: list[str]
    errors: list[dict[str, str]]  # each with `video` and `error`
    warnings: list[str]

    def print_to(self, console: Console) -> None:
        display.extraction(self._json, console)


@dataclass(frozen=True, repr=False, kw_only=True)
class Check(Extraction):
    """Every caption with its `match` and `flags`, the worst first, and a page that shows them."""

    rows: list[Row]
    mean_match: float
    flagged: dict[str, int]  # how many captions have each flag
    page: str
    files: list[str]  # that `out` asked for

    def print_to(self, console: Console) -> None:
        display.check(self._json, console)

    def _table_rows(self) -> list[Row]:
        return self.rows


@dataclass(frozen=True, repr=False, kw_only=True)
class Import(_Report):
    """How many clips got features, how many of those had some before, and how many got none."""

    annotations: list[str]
    imported: int
    replaced: int
    missing: int
    missing_clips: list[str]

    def print_to(self, console: Console) -> None:
        display.imported(self._json, console)


@dataclass(frozen=True, repr=False, kw_only=True)
class Removal(_Report):
    """The set that was removed, and the bytes that this freed."""

    removed: str
    bytes: int

    def print_to(self, console: Console) -> None:
        display.removed(self._json, console)


@dataclass(frozen=True, repr=False, kw_only=True)
class Scores(_Report):
    """A split's scores. Its table has a row for each clip if it has them, or for each metric."""

    scores: ScoreTable  # a training without test clips has none
    intervals: dict[str, tuple[float, float] | None] = field(default_factory=dict)
    signature: str = ""
    statistics: dict[str, float | None] = field(default_factory=dict)
    annotations: list[str]
    split: str = "test"
    clips: int = 0  # that were scored
    clips_listed: int = 0
    notes: list[str] = field(default_factory=list)
    captions: list[Row] = field(default_factory=list)  # each clip's, with its scores and references

    def print_to(self, console: Console) -> None:
        (display.scores_by_clip if self.captions else display.scores)(self._json, console)

    def _table_rows(self) -> list[Row]:
        return self.captions or [
            {"metric": name, "score": score}
            | dict(zip(("low", "high"), self.intervals[name] or (None, None), strict=True))
            for name, score in (self.scores or {}).items()
        ]


@dataclass(frozen=True, repr=False, kw_only=True)
class Evaluation(Scores, Extraction):
    """A model's scores on a split, and what had to be extracted for them."""

    trained_on_clips: list[str] = field(default_factory=list)  # which were left out
    run_id: str | None = None  # in MLflow
    files: list[str] = field(default_factory=list)  # that `out` asked for

    def print_to(self, console: Console) -> None:
        display.evaluation(self._json, console)


@dataclass(frozen=True, repr=False, kw_only=True)
class Training(Evaluation):
    """A finished training: its model folder, its MLflow run, and its scores on the test clips."""

    run_id: str
    model: str
    chosen_epoch: int
    captions_per_second: float
    training_seconds: float  # in training steps
    parameters: int  # that were trained
    val_scores: ScoreTable | None
    samples: list[Row]
    fixed_sentence: str | None
    fixed_scores: ScoreTable | None
    val_fixed_scores: ScoreTable | None
    verdict: str | None
    advice: str | None

    def print_to(self, console: Console) -> None:
        display.training(self._json, console)


@dataclass(frozen=True, repr=False, kw_only=True)
class Demo(Training):
    """The demo's captions with no training, its training, and the folder of the clips for that."""

    untrained: list[Row]
    dataset: str

    def print_to(self, console: Console) -> None:
        display.demo(self._json, console)


@dataclass(frozen=True, repr=False, kw_only=True)
class Comparison(_Report):
    """Runs or files side by side. Its table has a row for each of them and each metric."""

    rows: list[Row]
    signature: str
    annotations: list[str]
    split: str
    clips: int
    notes: list[str]
    files: list[str]  # that `out` asked for

    def print_to(self, console: Console) -> None:
        display.comparison(self._json, console)

    def _table_rows(self) -> list[Row]:
        columns = {"score": "scores", "gain": "gains", "p": "p_values"}
        return [
            {"name": row["name"], "metric": metric}
            | {column: row.get(key, {}).get(metric) for column, key in columns.items()}
            for row in self.rows
            for metric in row["scores"]
        ]


@dataclass(frozen=True, repr=False, kw_only=True)
class Sweep(_Report):
    """A study's trials. Its table has a row for each setting, with the best on validation first."""

    run_id: str
    trials: list[Row]
    best: Row | None  # the best trial, with its `model` and its `model_uri`
    rows: list[Row]
    folder: str  # of the tables and plots
    annotations: list[str]
    notes: list[str]  # on how to read the table
    failed_trials: int
    errors: list[dict[str, str]]  # of videos

    def print_to(self, console: Console) -> None:
        display.study(self._json, console)

    def _table_rows(self) -> list[Row]:
        return self.rows


@dataclass(frozen=True, repr=False, kw_only=True)
class Job(_Report):
    """A job on a cluster. It has an exit code once it has ended, and a result with `--json`."""

    job_id: str
    exit_code: int | None = None
    result: Any = None

    def print_to(self, console: Console) -> None:
        display.job(self._json, console)
