"""Writing rows as JSON Lines, CSV or Parquet, and timed captions as subtitles."""

import csv
import json
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from components.base.errors import InputError
from components.io.locations import Location
from components.io.subtitles import subrip, webvtt

Rows = Sequence[dict[str, Any]]
Columns = Mapping[str, type]  # str or float

SUBTITLES = {".srt": subrip, ".vtt": webvtt}
_FORMULA_STARTS = tuple("=+-@＝＋－＠")


def check_table_path(path: Location) -> None:
    if path.suffix.lower() not in (suffixes := [*_WRITERS, *SUBTITLES]) or path.is_dir():
        raise InputError(f"Can't write {path}. Name a file that ends in {', '.join(suffixes)}.")


def write_table(rows: Rows, columns: Columns, path: Path, suffix: str | None = None) -> None:
    """The form follows from `suffix`, which by default is the path's own."""
    suffix = (suffix or path.suffix).lower()
    if as_subtitles := SUBTITLES.get(suffix):
        path.write_text(as_subtitles(rows), encoding="utf-8")
    else:
        _WRITERS[suffix](rows, columns, path)


def _write_jsonl(rows: Rows, _columns: Columns, path: Path) -> None:
    with path.open("w", encoding="utf-8", errors="backslashreplace") as file:
        file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def _write_csv(rows: Rows, columns: Columns, path: Path) -> None:
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        writer.writerows([_as_text(row.get(name)) for name in columns] for row in rows)


def _as_text(value: object) -> str:
    """A spreadsheet would run a text that starts like a formula. A negative number stays one."""
    cell = "" if value is None else str(value)
    is_formula = not isinstance(value, int | float) and cell.lstrip().startswith(_FORMULA_STARTS)
    return f"'{cell}" if is_formula else cell


def _write_parquet(rows: Rows, columns: Columns, path: Path) -> None:
    def cells(name: str) -> pa.Array:
        values = (row.get(name) for row in rows)
        if columns[name] is float:
            return pa.array(values, pa.float64())
        # A file's name need not be UTF-8.
        return pa.array(
            (value and value.encode(errors="backslashreplace") for value in values), pa.string()
        )

    pq.write_table(pa.table({name: cells(name) for name in columns}), path)


_WRITERS: dict[str, Callable[[Rows, Columns, Path], None]] = {
    ".jsonl": _write_jsonl,
    ".csv": _write_csv,
    ".parquet": _write_parquet,
}
