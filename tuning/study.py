"""A study: a recipe and the values to try, as a grid or as a space to search."""

import itertools
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from components.base.digest import digest
from components.base.errors import InputError
from components.io.locations import Location
from components.settings.base import Settings, bounded
from components.settings.reading import read_yaml
from components.settings.trees import Tree, flattened, merge, nested
from components.settings.validation import validate
from tuning.columns import USUAL_METRICS, Columns, Metric, Published

MOST_TRIALS = 10_000

Params = dict[str, Any]  # a value for each axis
# Values of one field; or named alternatives, each of which may set several fields.
Choices = list[Any] | dict[str, Tree]


@dataclass(frozen=True)
class Range(Settings):
    """Whole numbers, if both ends are."""

    low: int | float
    high: int | float
    log: bool = False

    def __post_init__(self) -> None:
        if self.low >= self.high or (self.log and self.low <= 0):
            raise ValueError("low must be below high, and above 0 with log. Correct the range.")


@dataclass(frozen=True)
class _File(Settings):
    recipe: str | None = None
    features: str | None = None
    settings: Tree = field(default_factory=dict)
    grid: Tree = field(default_factory=dict)
    search: Tree = field(default_factory=dict)
    seeds: list[int] = field(default_factory=list)
    folds: int = bounded(1, ge=1, le=20)  # 1 is the dataset's own split
    trials: int = bounded(20, ge=1, le=MOST_TRIALS)
    early_stopping: bool = True
    trials_per_gpu: int = bounded(2, ge=1, le=64)
    metrics: tuple[Metric, ...] = field(default=USUAL_METRICS, metadata={"min_length": 1})
    published: Published | None = None


REPEATS = ("seed", "fold")  # axes whose trials share a row
_OWN_KEYS = ("seeds", "folds", "trials", "early_stopping", "trials_per_gpu", "metrics")


@dataclass(frozen=True)
class Study:
    name: str
    settings: Tree  # of every trial, including its `recipe`
    axes: dict[str, Choices | Range]
    trials: int | None = None  # of a search; a grid has none
    early_stopping: bool = False
    trials_per_gpu: int = 2
    columns: Columns = Columns()

    @property
    def size(self) -> int:
        return self.trials or math.prod(len(values_of(axis)) for axis in self.axes.values())

    def points(self, names: list[str] | None = None) -> Iterator[Params]:
        """Yields every mix of these axes' values (a range's ends), with the others at
        their first.
        """
        values = [
            values_of(axis)[: None if names is None or name in names else 1]
            for name, axis in self.axes.items()
        ]
        return (dict(zip(self.axes, mix, strict=True)) for mix in itertools.product(*values))

    def changes(self, params: Params) -> Tree:
        tree = self.settings
        for name, value in params.items():
            axis = self.axes[name]
            tree = merge(tree, nested(axis[value] if isinstance(axis, dict) else {name: value}))
        return tree

    def fields_of(self, name: str) -> list[str]:
        """Returns the dotted keys that an axis sets."""
        axis = self.axes[name]
        changes = axis.values() if isinstance(axis, dict) else [{name: None}]
        return [key for change in changes for key, _ in flattened(change)]


def values_of(axis: Choices | Range) -> list[Any]:
    return [axis.low, axis.high] if isinstance(axis, Range) else list(axis)


def describe(params: Params) -> str:
    return ", ".join(f"{short_name(name, params)}={label(value)}" for name, value in params.items())


def run_name(params: Params) -> str:
    """Returns the values alone, since a list of runs shows only the start of each name."""
    values = (
        f"{name} {value}" if name in REPEATS else label(value).rstrip("/").rpartition("/")[2]
        for name, value in params.items()
    )
    return ", ".join(values)


def short_name(name: str, names: Any) -> str:
    """Drops `model.` or the like, unless two names would then be the same."""
    short = name.partition(".")[2] or name
    return short if sum(short == (n.partition(".")[2] or n) for n in names) == 1 else name


def label(value: Any) -> str:
    if isinstance(value, list):
        return " + ".join(map(label, value)) or "none"
    if isinstance(value, float):
        return f"{value:.4g}"
    return str(value).lower() if isinstance(value, bool | None) else str(value)


def read_study(path: Location, size: str, overrides: Tree) -> Study:
    return parse_study(read_yaml(path), path.stem, str(path), size, overrides)


def parse_study(tree: Tree, title: str, source: str, size: str, overrides: Tree) -> Study:
    """An override of a swept field replaces its values: with a list, or with the one value."""
    small = tree.pop("small", {})
    if not isinstance(small, dict):
        raise InputError(f"{source}: small is {small!r}. Put the keys that differ under it.")
    of_study = {key: value for key, value in overrides.items() if key in _OWN_KEYS}
    given = validate(_File, merge(merge(tree, small if size == "small" else {}), of_study), source)
    if bool(given.grid) == bool(given.search):
        raise InputError(f"{source} needs either `grid` or `search`. Give one of the two.")
    axes: dict[str, Choices | Range] = {}
    for name, axis in _axes(given.grid or given.search, bool(given.search), source):
        if axes.setdefault(name, axis) is not axis:
            raise InputError(f"{source}: {name} is given twice. Keep one.")
    for name, value in given.published.settings() if given.published else ():
        if value not in values_of(axes.get(name, [])):
            raise InputError(
                f"{source}: a published row has {name}: {value!r}, which is neither a score nor "
                "among the swept values. Correct it."
            )
    if given.seeds:
        axes["seed"] = given.seeds
    if given.folds > 1:
        axes["fold"] = [f"{fold}/{given.folds}" for fold in range(1, given.folds + 1)]
    fixed = {"recipe": given.recipe, "features": given.features}
    settings = merge({key: value for key, value in fixed.items() if value}, nested(given.settings))
    for key, value in flattened({k: v for k, v in overrides.items() if k not in _OWN_KEYS}):
        if isinstance(value, list) and (key in axes or key == "seed"):
            axes[key] = _chosen(key, axes.get(key), value)
        elif isinstance(axes.get(key), dict):
            axes[key] = _chosen(key, axes[key], [value])
        else:
            axes.pop(key, None)
            settings = merge(settings, nested({key: value}))
    published = given.published and given.published.given(dict(flattened(settings)))
    study = Study(
        title,
        settings,
        axes,
        given.trials if given.search else None,
        given.early_stopping and bool(given.search),
        given.trials_per_gpu,
        Columns(tuple(dict.fromkeys(given.metrics)), published),
    )
    _check(study, source, "trials" in tree or "trials" in of_study)
    return study


def _chosen(name: str, axis: Choices | Range | None, values: list[Any]) -> Choices:
    if not isinstance(axis, dict):
        return values
    if unknown := [value for value in values if str(value) not in axis]:
        raise InputError(
            f"overrides: {name} has no {unknown[0]!r}. Choose from: {', '.join(axis)}."
        )
    return {str(value): axis[str(value)] for value in values}


def _axes(tree: Tree, searching: bool, source: str, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, axis in tree.items():
        name = f"{prefix}{key}"
        if isinstance(axis, list):
            yield name, axis
        elif not isinstance(axis, dict):
            raise InputError(
                f"{source}: {name} is {axis!r}. Give a list of values, or move it to `settings`."
            )
        elif "low" in axis or "high" in axis:
            if not searching:
                raise InputError(f"{source}: {name} is a range. List its values, or use `search`.")
            yield name, validate(Range, axis, f"{source}, {name}")
        elif name in ("model", "train", "decode", "frames", "streams") or prefix:
            yield from _axes(axis, searching, source, f"{name}.")
        else:
            named = {str(choice): changes for choice, changes in axis.items()}
            yield name, validate(dict[str, Tree], named, f"{source}, {name}")


def _check(study: Study, source: str, counts_trials: bool) -> None:
    if not study.axes:
        raise InputError(f"{source}: the overrides leave nothing to sweep. Use `reelcap train`.")
    for name, axis in study.axes.items():
        values = values_of(axis)
        if study.size > MOST_TRIALS or len(values) > MOST_TRIALS:
            raise InputError(f"{source} has over {MOST_TRIALS:,} trials. Use `search`.")
        if not values or len(set(map(repr, values))) < len(values):
            raise InputError(f"{source}: {name} is {values}. Give each value once.")
    try:
        digest(study)
    except TypeError:
        raise InputError(f"{source}: YAML read a value as a date. Put quotes around it.") from None
    if counts_trials and study.trials is None:
        raise InputError(f"{source}: a grid runs every mix of values. Leave out `trials`.")
    if study.trials and any(len(values_of(study.axes.get(name, []))) > 1 for name in REPEATS):
        raise InputError(
            f"{source}: a search would only find the luckiest seed or fold. "
            "Search with one, then run the best values as a grid with `seeds` or `folds`."
        )
    if "recipe" not in study.changes(next(study.points())):
        raise InputError(f"{source}: recipe is missing. Add it, as in `recipe: stacked-lstm`.")
