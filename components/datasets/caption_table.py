"""The columns of the tables that `reelcap caption` writes, by which they can be known again."""

from contextlib import suppress

from components.base.lazy import lazy_imports
from components.datasets.records import plain_name
from components.io.locations import Location

with lazy_imports():
    from pyarrow import parquet as pq


COLUMNS: dict[str, type] = dict.fromkeys(("video", "caption", "error", "warning"), str)
TIMED_COLUMNS = {"video": str, "start": float, "end": float} | COLUMNS


def is_caption_table(path: Location) -> bool:
    """JSON Lines has no header, so this can tell only CSV and Parquet."""
    return _column_names(path) in (list(COLUMNS), list(TIMED_COLUMNS))


def _column_names(path: Location) -> list[str]:
    with suppress(OSError, ValueError):  # a file that can't be read is reported by its reader
        if path.suffix.lower() == ".csv":
            with path.open("rb") as file:
                header = file.read(200).partition(b"\n")[0].decode("utf-8-sig")
            return [plain_name(name.strip('"\r')) for name in header.replace(";", ",").split(",")]
        if path.suffix.lower() == ".parquet":
            with path.open("rb") as file:
                return list(pq.read_schema(file).names)
    return []
