"""The feature store: immutable Parquet parts, in one folder per stream."""

import time
import uuid
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from numpy.typing import NDArray

from components.errors import InputError
from components.extractors.feature_set import Features
from components.files import require_version, written_atomically

FORMAT_VERSION = 1
_VERSION_KEY = b"reelcap.format_version"
_PART_BYTES = 64 * 2**20
_PART_SECONDS = 30  # the most work that an interruption loses


class ClipKey(NamedTuple):
    clip: str
    fingerprint: str


class Entry(NamedTuple):
    """Where one clip's stream is stored."""

    part: Path
    row: int
    steps: int
    width: int
    checksum: int

    @classmethod
    def absent(cls, width: int) -> "Entry":
        return cls(Path(), 0, 0, width, 0)


class StreamStore:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def parts(self) -> list[Path]:
        """Oldest first."""
        return sorted(self.folder.glob("part-*.parquet"))

    def index(self) -> dict[ClipKey, Entry]:
        """Of several rows for one key, the newest counts."""
        entries = {}
        for part in self.parts():
            with _opened(part) as file:
                width = file.schema_arrow.field("features").type.value_type.list_size
                columns = file.read(["clip", "fingerprint", "steps", "checksum"]).to_pydict()
            rows = enumerate(zip(*columns.values(), strict=True))
            for row, (clip, fingerprint, steps, checksum) in rows:
                entries[ClipKey(clip, fingerprint)] = Entry(part, row, steps, width, checksum)
        return entries

    def append(self, rows: dict[ClipKey, Features]) -> None:
        arrays = [features.values for features in rows.values()]
        steps = [len(array) for array in arrays]
        flat = pa.array(np.concatenate(arrays).reshape(-1), pa.float32())
        vectors = pa.FixedSizeListArray.from_arrays(flat, arrays[0].shape[1])
        columns = {
            "clip": pa.array([key.clip for key in rows], pa.string()),
            "fingerprint": pa.array([key.fingerprint for key in rows], pa.string()),
            "steps": pa.array(steps, pa.int32()),
            "checksum": pa.array([_checksum(array) for array in arrays], pa.uint32()),
            "seconds": pa.array([row.seconds for row in rows.values()], pa.list_(pa.float64())),
            "features": pa.ListArray.from_arrays(np.cumsum([0, *steps], dtype=np.int32), vectors),
        }
        table = pa.table(columns, metadata={_VERSION_KEY: str(FORMAT_VERSION)})
        name = f"part-{time.time_ns():020d}-{uuid.uuid4().hex[:8]}.parquet"
        with written_atomically(self.folder / name) as draft:
            pq.write_table(table, draft, use_dictionary=False, compression="none")


class PartWriter:
    """Gathers one stream's rows into parts. Use it with `contextlib.closing`."""

    def __init__(self, stream: StreamStore) -> None:
        self._stream = stream
        self._rows: dict[ClipKey, Features] = {}
        self._bytes, self._since = 0, time.monotonic()

    def add(self, key: ClipKey, features: Features) -> None:
        self._rows[key] = features
        self._bytes += features.values.nbytes
        if self._bytes >= _PART_BYTES or time.monotonic() - self._since >= _PART_SECONDS:
            self.close()

    def close(self) -> None:
        rows, self._rows = self._rows, {}
        self._bytes, self._since = 0, time.monotonic()
        if rows:
            self._stream.append(rows)


def read_entries(entries: Sequence[Entry]) -> Iterator[tuple[int, Features]]:
    """Each one's position in `entries` and its features, a part at a time."""
    by_part = defaultdict(list)
    for position, entry in enumerate(entries):
        if entry.steps:
            by_part[entry.part].append((position, entry))
        else:
            yield position, Features(np.empty((0, entry.width), np.float32), [])
    for part, wanted in by_part.items():
        with _opened(part) as file:
            table = file.read(["features", "seconds"])
        column, seconds = table.column(0).combine_chunks(), table.column(1)
        offsets = column.offsets.to_numpy()
        vectors = column.values.values.to_numpy().reshape(-1, wanted[0][1].width)
        for position, entry in wanted:
            values = vectors[offsets[entry.row] : offsets[entry.row + 1]]
            if _checksum(values) != entry.checksum:
                raise _damaged(part)
            yield position, Features(values, seconds[entry.row].as_py())


def _checksum(values: NDArray[np.float32]) -> int:
    return zlib.crc32(np.ascontiguousarray(values).data)


def _damaged(part: Path) -> InputError:
    return InputError(f"{part} is damaged. Delete it; its clips are then extracted again.")


@contextmanager
def _opened(part: Path) -> Iterator[pq.ParquetFile]:
    try:
        with pq.ParquetFile(part) as file:
            version = (file.schema_arrow.metadata or {}).get(_VERSION_KEY, b"none")
            require_version(version.decode(), FORMAT_VERSION, part)
            yield file
    except (pa.ArrowInvalid, OSError):
        raise _damaged(part) from None
