"""The feature store: immutable Parquet parts, in one folder per stream."""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import nullcontext
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from components.data.feature_set import Features
from components.io.locations import Location
from infra.locks import exclusively
from infra.stores.parts import damaged_part, opened_part, part_files, write_part

FORMAT_VERSION = 4
READABLE_VERSIONS = range(3, FORMAT_VERSION + 1)  # version 3 has no float16
_READING_THREADS = 16  # a bucket answers slowly, but many at once


class ClipKey(NamedTuple):
    clip: str
    fingerprint: str


class Entry(NamedTuple):
    """Where one clip's stream is stored."""

    part: Location
    row: int
    steps: int
    width: int
    checksum: int
    dtype: str = "float32"

    @classmethod
    def absent(cls, width: int) -> "Entry":
        return cls(Path(), 0, 0, width, 0)


class StreamStore:
    def __init__(self, folder: Location) -> None:
        self.folder = folder
        self._read: set[Location] = set()
        self._entries: dict[ClipKey, Entry] = {}

    def parts(self) -> list[Location]:
        return part_files(self.folder)

    def index(self) -> dict[ClipKey, Entry]:
        """Of several rows for one key, the newest counts. A further call reads only new parts."""
        unread = [part for part in self.parts() if part not in self._read]
        with ThreadPoolExecutor(1 if isinstance(self.folder, Path) else _READING_THREADS) as pool:
            for entries in pool.map(self._entries_of, unread):
                self._entries |= entries
        self._read.update(unread)
        return self._entries

    def append_missing(self, rows: dict[ClipKey, Features]) -> None:
        """Leaves out what another job has stored meanwhile."""
        # A bucket's lock takes too long; there, a rare twin row is harmless.
        is_local = isinstance(self.folder, Path)
        with exclusively(self.folder / ".lock") if is_local else nullcontext():
            stored = self.index()
            if missing := {key: row for key, row in rows.items() if key not in stored}:
                self.append(missing)

    def append(self, rows: dict[ClipKey, Features]) -> None:
        arrays = [features.values for features in rows.values()]
        steps = [len(array) for array in arrays]
        kind = pa.float16() if arrays[0].dtype == np.float16 else pa.float32()
        flat = pa.array(np.concatenate(arrays).reshape(-1), kind)
        vectors = pa.FixedSizeListArray.from_arrays(flat, arrays[0].shape[1])
        columns = {
            "clip": pa.array([key.clip for key in rows], pa.string()),
            "fingerprint": pa.array([key.fingerprint for key in rows], pa.string()),
            "steps": pa.array(steps, pa.int32()),
            "checksum": pa.array([_checksum(array) for array in arrays], pa.uint32()),
            "seconds": pa.array([row.seconds for row in rows.values()], pa.list_(pa.float64())),
            "features": pa.ListArray.from_arrays(np.cumsum([0, *steps], dtype=np.int32), vectors),
        }
        write_part(self.folder, pa.table(columns), FORMAT_VERSION)

    def _entries_of(self, part: Location) -> dict[ClipKey, Entry]:
        with opened_part(part, READABLE_VERSIONS) as file:
            vector = file.schema_arrow.field("features").type.value_type
            width, dtype = vector.list_size, f"float{vector.value_type.bit_width}"
            columns = file.read(["clip", "fingerprint", "steps", "checksum"]).to_pydict()
        return {
            ClipKey(clip, fingerprint): Entry(part, row, steps, width, checksum, dtype)
            for row, (clip, fingerprint, steps, checksum) in enumerate(
                zip(*columns.values(), strict=True)
            )
        }


def read_entries(entries: Sequence[Entry]) -> Iterator[tuple[int, Features]]:
    """Yields each one's position in `entries` and its features, a part at a time."""
    by_part = defaultdict(list)
    for position, entry in enumerate(entries):
        if entry.steps:
            by_part[entry.part].append((position, entry))
        else:
            yield position, Features(np.empty((0, entry.width), np.float32), [])
    for part, wanted in by_part.items():
        with opened_part(part, READABLE_VERSIONS) as file:
            table = file.read(["features", "seconds"])
        column, seconds = table.column(0).combine_chunks(), table.column(1)
        offsets = column.offsets.to_numpy()
        vectors = column.values.values.to_numpy().reshape(-1, wanted[0][1].width)
        for position, entry in wanted:
            values = vectors[offsets[entry.row] : offsets[entry.row + 1]]
            if _checksum(values) != entry.checksum:
                raise damaged_part(part)
            yield position, Features(values, seconds[entry.row].as_py())


def _checksum(values: NDArray[np.float32]) -> int:
    return zlib.crc32(np.ascontiguousarray(values).data)
