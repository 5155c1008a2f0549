"""The columns of the tables that `reelcap caption` writes, by which they can be known again."""

import re
from contextlib import suppress

from components.base.lazy import lazy_imports
from components.datasets.column_names import plain_name
from components.io.files import read_start
from components.io.locations import Location

with lazy_imports():
    from pyarrow import parquet as pq


COLUMNS: dict[str, type] = dict.fromkeys(("video", "caption", "error", "warning"), str)
TIMED_COLUMNS = {"video": str, "start": float, "end": float} | COLUMNS
OPTIONAL_COLUMNS = {"match": float, "candidates": str}


def is_caption_table(path: Location) -> bool:
    """JSON Lines has no header, so this can tell only CSV and Parquet."""
    names = [name for name in _column_names(path) if name not in OPTIONAL_COLUMNS]
    return names in (list(COLUMNS), list(TIMED_COLUMNS))


def is_results_file(path: Location) -> bool:
    """Returns whether it is a submission to ActivityNet's server, which any model may have made."""
    start = read_start(path) if path.suffix.lower() == ".json" else ""
    return bool(re.search(r'"results"\s*:\s*\{', start)) and '"version"' in start


def _column_names(path: Location) -> list[str]:
    with suppress(OSError, ValueError):  # a file that can't be read is reported by its reader
        if path.suffix.lower() == ".csv":
            return list(map(plain_name, re.split("[,;]", read_start(path).partition("\n")[0])))
        if path.suffix.lower() == ".parquet":
            with path.open("rb") as file:
                return list(pq.read_schema(file).names)
    return []
