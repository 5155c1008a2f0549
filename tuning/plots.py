"""CIDEr against each swept value, and as a heat map when there are two."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.text import Text
from matplotlib.ticker import NullFormatter

from components.base.progress import note_once
from tuning.fonts import fonts_for
from tuning.ranking import Row
from tuning.study import Range, Study, label, values_of

_SPLITS: dict[Literal["val", "test"], tuple[str, str]] = {
    "val": ("validation", "#1f6fb2"),
    "test": ("test", "#d9822b"),
}
_BUBBLE = 12  # square points for each point of CIDEr
_LOG_RATIO = 20  # of the largest value to the smallest, from which an axis is logarithmic


def write_plots(study: Study, rows: Sequence[Row], folder: Path) -> None:
    finished = [row for row in rows if row.finished]
    names = list(finished[0].params) if finished else []
    values = (label(value) for row in finished for value in row.params.values())
    families, undrawable = fonts_for([study.name, *names, *values])
    if undrawable:
        note_once("No installed font has the script of some labels, so the plots give their codes.")

    def save(figure: Figure, name: str) -> None:
        codes = {ord(symbol): f"U+{ord(symbol):04X} " for symbol in undrawable}
        for axes in figure.axes if codes else ():
            for axis in (axes.xaxis, axes.yaxis):
                if undrawable & set(
                    "".join(shown := [t.get_text() for t in axis.get_ticklabels()])
                ):
                    axis.set_ticks(axis.get_ticklocs(), [text.translate(codes) for text in shown])
        for text in figure.findobj(Text) if codes else ():
            text.set_text(text.get_text().translate(codes))
        figure.savefig(folder / name, dpi=130)

    # A value with $ in it is text.
    with matplotlib.rc_context({"text.parse_math": False, "font.family": families}):
        for name in names:
            figure = Figure((6, 4), layout="constrained")
            _against(figure.subplots(), study, name, finished, joined=len(names) == 1)
            save(figure, f"plot_{re.sub(r'[^\w.-]', '_', name)}.png")
        if finished and {"parameters", "training_seconds"} <= set(study.columns.metrics):
            figure = Figure((7, 4.5), layout="constrained")
            _costs(figure.subplots(), finished)
            save(figure, "plot_costs.png")
        if len(names) == 2:
            splits = [s for s in _SPLITS if any(row.spread(s, "CIDEr") for row in finished)]
            figure = Figure((5.5 * len(splits), 4), layout="constrained")
            panels = figure.subplots(1, len(splits), squeeze=False)[0]
            for axes, split in zip(panels, splits, strict=True):
                _map(axes, study, names, finished, split)
            save(figure, "heat_map.png")


def _against(axes: Axes, study: Study, name: str, rows: Sequence[Row], joined: bool) -> None:
    places = _places(axes.xaxis, study, name, rows)
    ordered = all(_is_number(row.params[name]) for row in rows)
    for split, (legend, colour) in _SPLITS.items():
        spreads = zip(places, (row.spread(split, "CIDEr") for row in rows), strict=True)
        if points := sorted((x, point.mean, point.deviation or 0) for x, point in spreads if point):
            x, y, deviations = zip(*points, strict=True)
            style = "o-" if joined and ordered else "o"
            bars = deviations if any(deviations) else None
            axes.errorbar(x, y, bars, fmt=style, color=colour, label=legend, capsize=3, alpha=0.85)
    axes.set(ylabel="CIDEr", title=study.name)
    axes.grid(alpha=0.25)
    axes.legend()


def _costs(axes: Axes, rows: Sequence[Row]) -> None:
    """Size against training time, with a bubble for each row whose area is its CIDEr."""
    for row in rows:
        seconds, size = (row.spread("cost", name) for name in ("training_seconds", "parameters"))
        split: Any = "test" if row.spread("test", "CIDEr") else "val"
        score = row.spread(split, "CIDEr")
        assert seconds and size and score
        legend = f"{', '.join(map(label, row.params.values()))}: {split} CIDEr {score.mean:.1f}"
        axes.scatter(seconds.mean, size.mean / 1e6, _BUBBLE * score.mean, alpha=0.6, label=legend)
    axes.set(xlabel="seconds in training steps", ylabel="millions of trained parameters")
    axes.margins(0.2)
    axes.legend(markerscale=0.4, fontsize=8)


def _map(
    axes: Axes, study: Study, names: list[str], rows: Sequence[Row], split: Literal["val", "test"]
) -> None:
    gridded = not any(isinstance(study.axes[name], Range) for name in names)
    x, y = (
        _places(a, study, n, rows, gridded)
        for a, n in zip((axes.xaxis, axes.yaxis), names, strict=True)
    )
    scores = [
        found_spread.mean if (found_spread := row.spread(split, "CIDEr")) else np.nan
        for row in rows
    ]
    axes.set_title(f"{_SPLITS[split][0]} CIDEr")
    if not gridded:
        axes.figure.colorbar(axes.scatter(x, y, c=scores, cmap="viridis", s=90))
        return
    cells = np.full([len(values_of(study.axes[name])) for name in reversed(names)], np.nan)
    cells[y, x] = scores
    axes.imshow(cells, cmap="viridis", origin="lower", aspect="auto")
    box = {"color": "white", "alpha": 0.8, "boxstyle": "round"}
    for across, up, score in zip(x, y, scores, strict=True):
        axes.text(across, up, f"{score:.1f}", ha="center", va="center", bbox=box)


def _places(
    axis: Any, study: Study, name: str, rows: Sequence[Row], evenly: bool = False
) -> list[Any]:
    """Each row's place along the axis, which this also labels."""
    swept, swept_values = study.axes[name], [row.params[name] for row in rows]
    values = values_of(swept)
    axis.set_label_text(name)
    if evenly or not all(map(_is_number, values)):
        axis.set_ticks(range(len(values)), ["\n+ ".join(label(v).split(" + ")) for v in values])
        if axis.axis_name == "x" and sum(len(label(value)) for value in values) > 50:
            axis.set_tick_params(labelrotation=30, labelrotation_mode="xtick", labelsize=8)
        return [values.index(value) for value in swept_values]
    if swept.log if isinstance(swept, Range) else max(values) >= _LOG_RATIO * min(values) > 0:
        axis.axes.set(**{f"{axis.axis_name}scale": "log"})
        axis.set_major_formatter("{x:g}")
        axis.set_minor_formatter(NullFormatter())
    if not isinstance(swept, Range):
        axis.set_ticks(values, [label(value) for value in values])
    return swept_values


def _is_number(value: Any) -> bool:
    return isinstance(value, int | float) and not isinstance(value, bool)
