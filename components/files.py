"""Text and JSON files, their format versions, and fingerprints."""

import io
import json
import os
import zlib
from collections import Counter
from typing import Any

from components.errors import InputError, VideoError, name_some
from components.locations import BucketPath, Location
from components.transfer import written_atomically

MOST_TEXT_BYTES = 2 * 2**30
_SAMPLE_BYTES = 4096


def read_text(path: Location) -> str:
    try:
        if path.stat().st_size > MOST_TEXT_BYTES:
            raise InputError(f"{path} is over the limit of 2 GiB for a text file. Split it.")
        return io.TextIOWrapper(io.BytesIO(path.read_bytes()), "utf-8-sig").read()
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from None


def read_json(path: Location, refuse_repeated_keys: bool = False) -> Any:
    def checked(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        if len(members := dict(pairs)) < len(pairs):
            repeated = [key for key, times in Counter(key for key, _ in pairs).items() if times > 1]
            raise InputError(f"{path}: {name_some(repeated)} is given twice. Keep one.")
        return members

    try:
        hook = checked if refuse_repeated_keys else None
        return json.loads(read_text(path), object_pairs_hook=hook)
    except json.JSONDecodeError as error:
        place = f"{path}, line {error.lineno}, column {error.colno}"
        raise InputError(f"{place}: {error.msg}. Fix the JSON.") from None


def write_json(path: Location, value: Any) -> None:
    with written_atomically(path) as draft:
        draft.write_text(json.dumps(value, indent=1, ensure_ascii=False), encoding="utf-8")


def require_version(found: Any, newest: int, path: Location) -> None:
    if str(found) not in map(str, range(1, newest + 1)):
        raise InputError(
            f"{path} has format version {found}, and this reelcap reads up to version {newest}. "
            "Upgrade reelcap."
        )


def fingerprint(path: Location) -> str:
    """Changes when the file does, for at most two small reads."""
    status = path.stat()
    if isinstance(path, BucketPath):  # the store sets the time at each upload
        return f"{status.st_size}-{status.st_mtime_ns}"
    if not path.is_file():  # a pipe would block
        raise VideoError(f"{path} is not a regular file. Save it as one.")
    # The ends are read too, because copying tools can keep or fix a file's time.
    return f"{status.st_size}-{status.st_mtime_ns}-{checksum_of_ends(path)}"


def checksum_of_ends(path: Location) -> str:
    with path.open("rb") as file:
        ends = file.read(_SAMPLE_BYTES)
        file.seek(max(0, file.seek(0, os.SEEK_END) - _SAMPLE_BYTES))
        return f"{zlib.crc32(ends + file.read(_SAMPLE_BYTES)):08x}"
