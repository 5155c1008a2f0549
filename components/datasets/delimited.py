"""Tables with a header, as people and spreadsheets save them."""

import csv
import io
import itertools
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from components.base.errors import InputError
from components.datasets.records import plain_name
from components.io.files import read_text
from components.io.locations import Location

MOST_TITLE_LINES = 50

Columns = Mapping[str, Sequence[str]]  # each column that must be there, with the names it may have


class _Header(NamedTuple):
    line: int
    delimiter: str
    names: list[str]


def has_header(path: Location, required: Columns) -> bool:
    return _find_header(io.StringIO(read_text(path)), required) is not None


def read_rows(path: Location, required: Columns) -> Iterator[tuple[str, dict[str, str]]]:
    """Yields each row's place, and its cells by the lower-case name of their column."""
    lines, name = io.StringIO(read_text(path)), str(path)
    header = _find_header(lines, required)
    if header is None:
        example = ",".join(names[0] for names in required.values())
        raise InputError(f"{name}, line 1: no header names the columns. Start with `{example}`.")
    if doubled := [column for column in header.names if column and header.names.count(column) > 1]:
        raise InputError(f"{name}, line {header.line}: two columns are {doubled[0]}. Keep one.")
    first_named = next(at for at, column in enumerate(header.names) if column)
    rows = csv.reader(lines, delimiter=header.delimiter, skipinitialspace=True, strict=True)
    line = header.line + 1
    try:
        for row in rows:
            place, line = f"{name}, line {line}", header.line + rows.line_num + 1
            cells = list(itertools.zip_longest(header.names, map(str.strip, row), fillvalue=""))
            if any(cell and not column for column, cell in cells[first_named:]):
                raise InputError(
                    f"{place}: more cells than named columns. Put quotes around text with commas."
                )
            if any(cell for _, cell in cells) and _lowered(row) != header.names:
                yield place, dict(cells)
    except csv.Error as error:
        raise InputError(f"{name}, line {line}: {error}. Check the row's quotes.") from None


def _lowered(row: list[str]) -> list[str]:
    return list(map(plain_name, row))


def _find_header(lines: Iterator[str], required: Columns) -> _Header | None:
    """Reads `lines` up to and including the header."""
    for number, line in enumerate(itertools.islice(lines, MOST_TITLE_LINES), 1):
        for delimiter in ",;\t|":
            cells = csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True)
            names = _lowered(next(cells, []))
            if all(set(options) & set(names) for options in required.values()):
                return _Header(number, delimiter, names)
    return None
