"""Writing rows of text as JSON Lines, CSV or Parquet."""

import csv
import json
from collections.abc import Callable, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from components.errors import InputError
from components.locations import Location
from components.transfer import require_writable_folder, written_atomically

Rows = Sequence[dict[str, str]]


def check_table_path(path: Location) -> None:
    require_writable_folder(path.parent)
    if path.suffix.lower() not in _WRITERS or path.is_dir():
        raise InputError(f"Can't write {path}. Name a file that ends in {', '.join(_WRITERS)}.")


def write_table(rows: Rows, columns: Sequence[str], path: Location) -> None:
    with written_atomically(path) as draft:
        _WRITERS[path.suffix.lower()](rows, columns, draft)


def _write_jsonl(rows: Rows, _columns: Sequence[str], path: Path) -> None:
    with path.open("w", encoding="utf-8", errors="backslashreplace") as file:
        file.writelines(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def _write_csv(rows: Rows, columns: Sequence[str], path: Path) -> None:
    with path.open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(columns)
        writer.writerows([_as_text(row.get(column, "")) for column in columns] for row in rows)


def _as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell


def _write_parquet(rows: Rows, columns: Sequence[str], path: Path) -> None:
    schema = pa.schema([(column, pa.string()) for column in columns])
    pq.write_table(pa.Table.from_pylist(list(rows), schema), path)


_WRITERS: dict[str, Callable[[Rows, Sequence[str], Path], None]] = {
    ".jsonl": _write_jsonl,
    ".csv": _write_csv,
    ".parquet": _write_parquet,
}
