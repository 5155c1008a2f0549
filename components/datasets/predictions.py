"""Anyone's predictions: a table or JSON of any form that annotations have, or `id<TAB>caption`."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any, NamedTuple

from components.base.errors import InputError
from components.datasets.annotations import annotations_in
from components.datasets.column_names import plain_name
from components.datasets.formats.delimited import find_header, read_delimited
from components.datasets.formats.documents import tables_in
from components.datasets.formats.reading import ANNOTATION_SUFFIXES, read_tables
from components.datasets.forms import Form
from components.datasets.roles import choose_columns
from components.datasets.table import KEY, Role, Table
from components.io.files import numbered_lines
from components.io.locations import Location

# These come before the usual names: a file of results may also have each video's path.
_PREFERRED: dict[Role, tuple[str, ...]] = {
    "video": ("imageid", "videoid", "clip", "video"),
    "caption": ("caption", "prediction", "pred"),
}
_FORMULA_GUARDS = ("'=", "'+", "'-", "'@")  # as `caption --out` writes them in CSV


class Prediction(NamedTuple):
    name: str
    caption: str
    place: str


def read_predictions(path: Location) -> list[Prediction]:
    suffix = path.suffix.lower()
    is_text = suffix in (".txt", ".tsv") or suffix not in ANNOTATION_SUFFIXES
    if is_text and not ((header := find_header(path)) and header.fit.is_whole):
        tables: Iterable[Table] = [_tabbed_table(path)]
    elif is_text or suffix == ".csv":
        tables = map(_unguarded, read_delimited(path, Form()))
    else:
        tables = read_tables(path)
    if not (found := _predictions(tables)):
        raise InputError(f"{path} holds no predictions. Give one caption for each clip.")
    return found


def predictions_in(document: Any, source: str) -> list[Prediction]:
    """Reads a JSON document that is already parsed."""
    return _predictions(tables_in(document, source))


def _predictions(tables: Iterable[Table]) -> list[Prediction]:
    return [found for table in tables for found in _in_table(table)]


def _in_table(table: Table) -> Iterator[Prediction]:
    by_name = {plain_name(column): column for column in table.columns}
    if "error" in by_name:  # `caption --out` could not read these videos
        table = table.only(n for n, why in enumerate(table.columns[by_name["error"]]) if not why)
    if not len(table):
        return
    if KEY in table.columns:  # some tools quote their keys twice
        table = replace(
            table, columns={**table.columns, KEY: [k.strip('"') for k in table.columns[KEY]]}
        )
    stated: dict[Role, Any] = {"split": None}
    for role, names in _PREFERRED.items():
        if column := next(filter(None, map(by_name.get, names)), None):
            stated[role] = column
    choice = replace(choose_columns(table, Form(stated)), more_captions=[])
    if None in (captions := table.columns[choice.columns["caption"][0]]):
        place = table.place(captions.index(None))
        raise InputError(f'{place}: has no "caption" text. Write "" for an empty caption.')
    [rows], faults = annotations_in(table, choice)
    if faults:
        raise InputError(f"{faults[0]}. Correct it.")
    for row, (video, span) in enumerate(zip(rows.videos, rows.spans, strict=True)):
        yield Prediction(
            video + (span.fragment() if span else ""), rows.captions[row], rows.place(row)
        )


def _unguarded(table: Table) -> Table:
    columns = {
        name: [text[text.startswith(_FORMULA_GUARDS) :] for text in cells]
        for name, cells in table.columns.items()
    }
    return replace(table, columns=columns)


def _tabbed_table(path: Location) -> Table:
    lines, names, captions = dict(numbered_lines(path)), [], []
    has_tabs = any("\t" in line for line in lines.values())
    for number, line in lines.items():
        name, tab, caption = line.partition("\t")
        # An editor strips the tab after an id whose caption is empty.
        if "\t" in caption.strip() or not (tab or (has_tabs and len(name.split()) == 1)):
            raise InputError(
                f"{path}, line {number}: expected a clip's id, one tab, and its caption."
            )
        names.append(name)
        captions.append(caption)
    return Table(str(path), {"id": names, "caption": captions}, list(lines))
