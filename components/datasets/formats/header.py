"""Finding the header of a table that people made, and fitting the rows to it."""

from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from components.base.errors import InputError
from components.datasets.column_names import (
    CAPTION_NAMES,
    VIDEO_NAMES,
    likeness,
    plain_name,
    unnumbered,
)
from components.datasets.forms import Form
from components.datasets.table import Cells

MOST_TITLE_LINES = 50
_LONGEST_NAME = 100


class Fit(NamedTuple):
    """How much a row looks like the header. The larger is the likelier."""

    is_whole: bool  # it names both a video and a caption
    has_known_name: bool
    has_several: bool


def fit_of(cells: Sequence[str], form: Form) -> Fit:
    cells = [cell for cell in cells if 0 < len(cell.strip()) <= _LONGEST_NAME]
    names, stated = set(map(plain_name, cells)), form.named_columns()
    has_video = not names.isdisjoint(VIDEO_NAMES) or "video" in form.columns
    has_caption = not set(map(unnumbered, names)).isdisjoint((*CAPTION_NAMES, "prediction"))
    is_whole = has_video and (has_caption or "caption" in form.columns) and names >= stated
    is_known = has_caption or not names.isdisjoint((*VIDEO_NAMES, *stated))
    return Fit(
        is_whole, is_known and (len(cells) > 1 or not likeness(" ".join(cells))), len(cells) > 1
    )


def require_distinct(names: Sequence[str], place: str) -> None:
    plain = list(filter(None, map(plain_name, names)))
    if len(set(plain)) < len(plain):
        doubled = next(name for name in plain if plain.count(name) > 1)
        raise InputError(f"{place}: two columns are {doubled}. Keep one.")


def regular_columns(names: Sequence[str], columns: Sequence[Cells]) -> dict[str, Cells] | None:
    """Returns them by name, unless there are none, or a row may be blank or the header again."""
    if not columns:
        return None
    first = next(at for at, name in enumerate(names) if name)
    is_stray = any(any(columns[at]) for at in range(first, len(names)) if not names[at])
    odd = {"", names[first], names[first].lower()}
    if is_stray or not odd.isdisjoint(map(str.strip, columns[first])):
        return None
    return {name: cells for name, cells in zip(names, columns, strict=True) if name}


def fitted_columns(
    names: Sequence[str], rows: Iterable[tuple[int, Sequence[Any]]], source: str
) -> tuple[dict[str, Cells], list[int]]:
    """Takes numbered rows. Returns by column those that aren't blank or the header again.

    `source` is the start of a row's place, which its number completes.
    """
    named = [at for at, name in enumerate(names) if name]
    plain, kept, numbers = [plain_name(names[at]) for at in named], [], []
    for number, row in rows:
        row = [*row, *[""] * (len(names) - len(row))]
        cells = [row[at].strip() for at in named]
        if len(row) > len(named) and sum(map(bool, map(str.strip, row[named[0] :]))) > sum(
            map(bool, cells)
        ):
            raise InputError(
                f"{source}{number}: more cells than named columns. "
                "Put quotes around text with commas."
            )
        is_header = len(cells[0]) <= _LONGEST_NAME and cells[0][:1].lower() == plain[0][:1]
        if any(cells) and not (is_header and list(map(plain_name, cells)) == plain):
            kept.append(cells)
            numbers.append(number)
    columns = zip(*kept, strict=True) if kept else [()] * len(named)
    return dict(zip((names[at] for at in named), columns, strict=True)), numbers
