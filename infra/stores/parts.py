"""Saving results as they come, in immutable Parquet parts, so that an interruption loses little."""

import threading
import time
import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from components.base.errors import DamageError
from components.io.files import require_version
from components.io.locations import BucketPath, Location
from components.io.transfer import written_atomically

_VERSION_KEY = b"reelcap.format_version"
_PART_BYTES = 64 * 2**20
PART_SECONDS = 20.0  # the longest that a result waits to be saved


def part_files(folder: Location) -> list[Location]:
    """Returns the oldest first."""
    return sorted(folder.glob("part-*.parquet"), key=str)


def write_part(folder: Location, table: pa.Table, version: int) -> Location:
    part = folder / f"part-{time.time_ns():020d}-{uuid.uuid4().hex[:8]}.parquet"
    table = table.replace_schema_metadata({_VERSION_KEY: str(version)})
    with written_atomically(part) as draft:
        pq.write_table(
            table, draft, use_dictionary=False, compression="none", write_page_checksum=True
        )
    return part


@contextmanager
def opened_part(part: Location, versions: range) -> Iterator[pq.ParquetFile]:
    try:
        # A store that doesn't answer says nothing about the part, which must then not be deleted.
        with (
            part.reaching() if isinstance(part, BucketPath) else nullcontext(),
            pq.ParquetFile(
                part if isinstance(part, Path) else part.open("rb"), page_checksum_verification=True
            ) as file,
        ):
            found = (file.schema_arrow.metadata or {})[_VERSION_KEY].decode()
            require_version(found, versions, part)
            yield file
    except (pa.ArrowException, OSError, KeyError, UnicodeDecodeError):
        raise damaged_part(part) from None


def damaged_part(part: Location) -> DamageError:
    return DamageError(f"{part} is damaged. Delete it; its clips are then computed again.")


class PartWriter[K, V]:
    """Gathers rows, and hands them to `save`. Use it with `contextlib.closing`."""

    def __init__(self, save: Callable[[dict[K, V]], None]) -> None:
        self._save = save
        self._rows: dict[K, V] = {}
        self._bytes, self._lock = 0, threading.RLock()
        self._timer: threading.Timer | None = None
        self._is_overdue = False

    def add(self, key: K, value: V, size_bytes: int = 0) -> None:
        with self._lock:
            self._rows[key] = value
            self._bytes += size_bytes
            if self._bytes >= _PART_BYTES or self._is_overdue:
                self.close()
            elif not self._timer:  # on a timer, since the next row may be minutes away
                self._timer = threading.Timer(PART_SECONDS, self._save_in_time)
                self._timer.daemon = True
                self._timer.start()

    def close(self) -> None:
        with self._lock:
            if self._timer:
                self._timer.cancel()
            if self._rows:
                self._save(self._rows)
            self._rows, self._bytes, self._timer, self._is_overdue = {}, 0, None, False

    def _save_in_time(self) -> None:
        try:
            self.close()
        except Exception:  # the rows are kept, and the next attempt raises where it is seen
            self._is_overdue = True
