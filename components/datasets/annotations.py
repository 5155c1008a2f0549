"""From a table to its captions, each with its video, its times and its split."""

import math
import re
from bisect import bisect_right
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from itertools import accumulate, chain, repeat
from typing import Any

from components.base.errors import InputError
from components.data.clips import parse_split
from components.data.span import Span
from components.datasets.column_names import unit_of
from components.datasets.forms import TEMPLATE_FIELD
from components.datasets.list_cells import spread, with_lists
from components.datasets.roles import Choice, column_named
from components.datasets.table import Cells, Table, is_blank, picked
from components.datasets.time_columns import TIME_ROLES
from components.datasets.times import AmbiguousTimeError, pairs_in, plain_seconds, seconds_in
from components.text.cleaning import clean_captions

_SPREADSHEET_ERRORS = frozenset(("#NAME?", "#VALUE!", "#REF!"))

Place = Callable[[int], str]


@dataclass
class Annotations:
    """One row for each caption. They are kept by column, since there may be millions."""

    place: Place
    videos: list[str] = field(default_factory=list)
    captions: list[str] = field(default_factory=list)
    splits: list[str | None] = field(default_factory=list)
    spans: list[Span | None] = field(default_factory=list)
    aliases: list[str | None] = field(default_factory=list)  # other names of the videos
    origins: list[str | None] = field(default_factory=list)  # the videos that they were cut from
    prompts: list[str | None] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.captions)

    @classmethod
    def joined(cls, parts: Sequence["Annotations"]) -> "Annotations":
        if len(parts) == 1:
            return parts[0]
        starts, places = [0, *accumulate(map(len, parts))], [part.place for part in parts]

        def place(row: int) -> str:
            part = bisect_right(starts, row) - 1
            return places[part](row - starts[part])

        same = zip(*(part.columns for part in parts), strict=True)
        return cls(place, *(list(chain.from_iterable(cells)) for cells in same))

    @property
    def columns(self) -> list[list[Any]]:
        return [cells for cells in vars(self).values() if isinstance(cells, list)]

    def only(self, rows: list[int]) -> "Annotations":
        place = self.place
        return Annotations(lambda row: place(rows[row]), *(picked(c, rows) for c in self.columns))


def annotations_in(table: Table, choice: Choice) -> tuple[list[Annotations], list[str]]:
    """Returns those of each column of captions, and a line for each row that had to be left out."""
    for name, wanted in choice.form.only.items():
        cells, wanted = table.columns[column_named(table, name)], str(wanted).casefold()
        table = table.only(n for n, c in enumerate(cells) if str(c).strip().casefold() == wanted)
    shared = {role: _cells(table, role, names) for role, names in choice.columns.items()}
    found, faults = list[Annotations](), list[str]()
    for captions in (shared["caption"], *(_cells(table, "", [n]) for n in choice.more_captions)):
        rows = _annotations(table, choice, shared | {"caption": captions}, faults)
        # A clip may have fewer captions than there are columns.
        found.append(rows.only([n for n, c in enumerate(rows.captions) if c]) if found else rows)
    return found, list(dict.fromkeys(faults))


def _cells(table: Table, role: str, names: list[str]) -> Cells:
    if names[0] not in table.columns:  # a template
        texts = TEMPLATE_FIELD.split(names[0])
        parts = [
            map(_as_name, table.columns[text]) if place % 2 else repeat(text, len(table))
            for place, text in enumerate(texts)
        ]
        return list(map("".join, zip(*parts, strict=True)))
    cells = table.columns[names[0]]
    for name in names[1:]:
        cells = [b if a is None else a for a, b in zip(cells, table.columns[name], strict=True)]
    if role == "times":
        return list(map(pairs_in, cells))
    return with_lists(cells, role in TIME_ROLES) if role in ("", "caption", *TIME_ROLES) else cells


def _as_name(cell: Any) -> str:
    text = str(cell).strip()
    if text in _SPREADSHEET_ERRORS:
        return text
    return re.sub(r"^(\d+)\.0$", r"\1", text)  # pandas writes a whole number so beside a blank


def _annotations(
    table: Table, choice: Choice, cells: dict[Any, Cells], faults: list[str]
) -> Annotations:
    row_place = table.place
    cells, unpaired = spread(cells | {"row": range(len(table))}, "caption")
    faults += (
        f"{row_place(row)}: its lists of captions and times differ in length" for row in unpaired
    )
    numbers, count = cells["row"], len(cells["row"])

    def place(row: int) -> str:
        return row_place(numbers[row])

    def texts(role: str) -> list[str | None]:
        if role not in cells:
            return [None] * count
        return [None if is_blank(cell) else str(cell).strip() for cell in cells[role]]

    spans, bad = _spans(cells, choice, place)
    if "prompt" in cells and "video" in cells:  # such a file may be about pictures too
        bad |= {row: "it has no video" for row, cell in enumerate(cells["video"]) if cell is None}
    rows = Annotations(
        place,
        list(cells.get("video") or [""] * count),
        _captions(cells["caption"], place),
        _splits(cells["split"], place, table.split) if "split" in cells else [table.split] * count,
        spans,
        *map(texts, ("alias", "origin", "prompt")),
    )
    if bad:
        faults += (f"{place(row)}: {why}" for row, why in bad.items())
        rows = rows.only([row for row in range(count) if row not in bad])
    if "video" in cells:
        rows.videos = _video_names(rows.videos, rows.place)
    if pattern := choice.known.origin_pattern:
        found = map(re.compile(pattern).fullmatch, rows.videos)
        rows.origins = [match and match[1] for match in found]
    return rows


def _video_names(cells: Cells, place: Place) -> list[str]:
    if set(map(type, cells)) != {str}:
        cells = [_as_name(c) if type(c) in (str, int, float) and c == c else "" for c in cells]
    names = list(map(str.strip, cells))
    if "" in names:
        raise InputError(
            f"{place(names.index(''))}: the video is empty. Fill it in, or delete the row."
        )
    together = "\n".join(names)
    if "#" in together:
        for row, name in enumerate(names):
            if error := next(filter(name.startswith, _SPREADSHEET_ERRORS), None):
                raise InputError(
                    f"{place(row)}: the video is {error}, which a spreadsheet makes of an id that "
                    "starts with a dash. Import the original again, with that column as text."
                )
    return [name.replace("\\", "/") for name in names] if "\\" in together else names


def _captions(cells: Cells, place: Place) -> list[str]:
    if set(map(type, cells)) != {str}:
        cells = ["" if is_blank(cell) else cell for cell in cells]
        for row in (row for row, cell in enumerate(cells) if type(cell) is not str):
            raise InputError(
                f"{place(row)}: the caption is not text, or a list of texts. Correct it."
            )
    return clean_captions(cells, place)


def _splits(cells: Cells, place: Place, otherwise: str | None) -> list[str | None]:
    if not {str, type(None)}.issuperset(map(type, cells)):
        cells = [None if is_blank(cell) else str(cell) for cell in cells]
    known = {
        cell: otherwise if is_blank(cell) else parse_split(cell, place(cells.index(cell)))
        for cell in dict.fromkeys(cells)
    }
    return list(map(known.__getitem__, cells))


def _spans(
    cells: dict[Any, Cells], choice: Choice, place: Place
) -> tuple[list[Span | None], dict[int, str]]:
    """With them comes what is wrong with each row whose times can't be used."""
    count, bad = len(cells["row"]), dict[int, str]()
    if cells.keys().isdisjoint(TIME_ROLES):
        return [None] * count, bad

    def seconds(edge: Any, given: Cells | None, column: Any) -> Sequence[float | None]:
        if given is None:
            return [None] * count
        unit = choice.form.time_unit or unit_of(choice.columns[column][0])
        if (plain := plain_seconds(given, unit)) is not None:
            return plain
        found: list[float | None] = [None] * count
        for row, cell in enumerate(given):
            try:
                found[row] = seconds_in(cell, unit)
            except AmbiguousTimeError as error:
                raise InputError(
                    f"{place(row)}: the {edge}{error}. Write it as one of these."
                ) from None
            except ValueError as error:
                bad.setdefault(row, f"the {edge}{error}")
        return found

    if "times" in cells:
        pairs = [pair or (None, None) for pair in cells["times"]]
        starts, ends = (
            seconds(e, [p[n] for p in pairs], "times") for n, e in enumerate(Span._fields)
        )
    else:
        starts, ends = (seconds(edge, cells.get(edge), edge) for edge in Span._fields)
    if "duration" in cells:
        lengths = zip(starts, seconds("duration", cells["duration"], "duration"), strict=True)
        ends = [None if n is None else round((start or 0) + n, 3) for start, n in lengths]
    spans = [
        None
        if start is None and end is None
        else Span(start or 0.0, math.inf if end is None else end)
        for start, end in zip(starts, ends, strict=True)
    ]
    for row, span in enumerate(spans):
        if span and span[1] <= span[0]:
            bad.setdefault(row, f"the end is not after the start ({span[0]:g}-{span[1]:g} s)")
    return spans, dict(sorted(bad.items()))
