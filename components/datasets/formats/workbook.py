"""Excel's workbooks. A cell is read as the text that it shows."""

import datetime
import io
import itertools
import warnings
import zipfile
from collections.abc import Iterator
from typing import Any, NamedTuple

from components.base.errors import InputError, name_some, suggest
from components.base.lazy import lazy_imports
from components.data.clips import split_in
from components.datasets.formats.header import (
    MOST_TITLE_LINES,
    Fit,
    fit_of,
    fitted_columns,
    require_distinct,
)
from components.datasets.forms import Form
from components.datasets.table import Table
from components.io.files import MOST_TEXT_BYTES, read_bytes
from components.io.locations import Location

with lazy_imports():
    import openpyxl


class _Sheet(NamedTuple):
    title: str
    fit: Fit
    header: int  # the row's number
    rows: list[tuple[int, list[str]]]  # with their numbers, from the header on


def read_workbook(path: Location, form: Form) -> Iterator[Table]:
    sheets = _sheets(path, form)
    if form.rows and form.rows not in sheets:
        raise InputError(f"{path} has no sheet {form.rows!r}. {suggest(form.rows, sheets)}")
    best = max((sheet.fit for sheet in sheets.values()), default=None)
    chosen = [sheets[form.rows]] if form.rows else [s for s in sheets.values() if s.fit == best]
    if chosen[1:] and not all(split_in(sheet.title) for sheet in chosen):
        raise InputError(
            f"{path} has several tables ({name_some([sheet.title for sheet in chosen])}). Name the "
            "sheets train, val and test, or choose one with `rows: SHEET` in the dataset's YAML."
        )
    for title, _, header, ((_, names), *rows) in chosen:
        place, names = f"sheet {title}, row ", [name.strip() for name in names]
        require_distinct(names, f"{path}, {place}{header}")
        columns, numbers = fitted_columns(names, rows, f"{path}, {place}")
        yield Table(str(path), columns, numbers, place + "{}", split_in(title))


def _sheets(path: Location, form: Form) -> dict[str, _Sheet]:
    data, sheets = io.BytesIO(read_bytes(path)), {}
    try:
        if sum(part.file_size for part in zipfile.ZipFile(data).infolist()) > MOST_TEXT_BYTES:
            raise InputError(f"{path} holds over 2 GiB of annotations. Split it.")
        with warnings.catch_warnings(action="ignore"):  # of styles and other parts that it drops
            for sheet in openpyxl.load_workbook(data, read_only=True, data_only=True).worksheets:
                if sheet.sheet_state == "visible" and (rows := _rows(sheet)):
                    fits = [fit_of(row, form) for _, row in rows[:MOST_TITLE_LINES]]
                    at = fits.index(max(fits))
                    sheets[sheet.title] = _Sheet(sheet.title, fits[at], rows[at][0], rows[at:])
    except (zipfile.BadZipFile, KeyError, ValueError, TypeError, SyntaxError, OSError) as error:
        raise InputError(f"{path} can't be read as a workbook ({error}). Save it again.") from None
    return sheets


def _rows(sheet: Any) -> list[tuple[int, list[str]]]:
    sheet.reset_dimensions()  # which some programs state wrongly
    numbered = zip(itertools.count(1), ([_shown(cell) for cell in row] for row in sheet.rows))
    return [(number, row) for number, row in numbered if any(map(str.strip, row))]


def _shown(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime.time):
        value = datetime.datetime.combine(datetime.date.min, value) - datetime.datetime.min
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(value.total_seconds(), 60)
        clock = "{:.0f}:{:02.0f}".format(*divmod(minutes, 60))
        # Excel takes a typed 1:15 for hours and minutes, and shows it as it was typed.
        return f"{clock}:{seconds:06.3f}" if seconds or "s" in cell.number_format else clock
    if type(value) is int and set(cell.number_format) == {"0"}:
        return f"{value:0{len(cell.number_format)}}"
    return "" if value is None else str(value)
