"""Text and JSON files, their format versions, and fingerprints."""

import hashlib
import io
import json
import os
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, TextIO

from components.base.digest import digest
from components.base.errors import DamageError, InputError, VideoError, name_some
from components.io.locations import BucketPath, Location
from components.io.transfer import written_atomically

MOST_TEXT_BYTES = 2 * 2**30
BEYOND_JSON = "nests too deeply, or holds a number of thousands of digits. Fix the JSON."
_SAMPLE_BYTES, _CONTENT_SAMPLE_BYTES = 4096, 16_384


def read_bytes(path: Location) -> bytes:
    try:
        if path.stat().st_size > MOST_TEXT_BYTES:
            raise InputError(f"{path} is over the limit of 2 GiB for a text file. Split it.")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from None


@contextmanager
def opened_text(path: Location) -> Iterator[TextIO]:
    """It is decoded as it is read, so a long file is never in memory as text."""
    data = read_bytes(path)
    try:
        yield io.TextIOWrapper(io.BytesIO(data), "utf-8-sig")
    except UnicodeDecodeError:
        # The error counts from the start of a chunk.
        before = re.split("[\udc80-\udcff]", data.decode(errors="surrogateescape"), maxsplit=1)[0]
        line = before.count("\n") + 1
        raise InputError(f"{path}, line {line}: not UTF-8 text. Save it as UTF-8.") from None


def read_text(path: Location) -> str:
    with opened_text(path) as text:
        return text.read()


def numbered_lines(path: Location) -> Iterator[tuple[int, str]]:
    """Yields the number and the text of each line that isn't blank."""
    with opened_text(path) as text:
        yield from ((n, line.rstrip("\n")) for n, line in enumerate(text, 1) if line.strip())


def read_start(path: Location) -> str:
    """Returns enough to tell what kind of file it is, or nothing if it can't be read."""
    with suppress(OSError), path.open("rb") as file:
        return str(file.read(_SAMPLE_BYTES).decode("utf-8-sig", "replace"))
    return ""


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
    except (RecursionError, ValueError):
        raise InputError(f"{path} {BEYOND_JSON}") from None


def write_json(path: Location, value: Any) -> None:
    with written_atomically(path) as draft:
        draft.write_text(json.dumps(value, indent=1, ensure_ascii=False), encoding="utf-8")


def write_record(path: Location, version: int, fields: dict[str, Any]) -> None:
    """Stores reelcap's own data as a JSON object, with its format's version and a checksum."""
    record = json.loads(json.dumps({"format_version": version} | fields))  # as it will be read
    write_json(path, record | {"checksum": digest(record)})


def read_record(path: Location, versions: range, remedy: str) -> dict[str, Any]:
    """Reads what `write_record` stored. Those of reelcap 0.4.0 have no checksum to check."""
    try:
        record = json.loads(path.read_bytes())
        version, checksum = record["format_version"], record.pop("checksum", None)
    except (OSError, ValueError, TypeError, KeyError):
        raise damaged(path, remedy) from None
    require_version(version, versions, path)
    if checksum not in (None, digest(record)):
        raise damaged(path, remedy)
    return dict(record)


def damaged(path: Location, remedy: str) -> DamageError:
    return DamageError(f"{path} is missing, damaged or altered. {remedy}")


def require_version(found: Any, versions: range, path: Location) -> None:
    if str(found) in map(str, versions):
        return
    is_older = str(found) in map(str, range(versions[0]))
    raise InputError(
        f"{path} has format version {found}, from before reelcap's first release, and can't be "
        "read. Delete it, and make it again."
        if is_older
        else f"{path} has format version {found}, and this reelcap reads up to version "
        f"{versions[-1]}. Upgrade reelcap."
    )


def sha256_of(path: Location) -> str:
    hashed = hashlib.sha256()
    with path.open("rb") as file:
        while block := file.read(2**22):
            hashed.update(block)
    return hashed.hexdigest()


def content_mark(path: Location) -> str:
    """Hashes a file's size, start, middle and end, which all of its copies share."""
    size = path.stat().st_size
    hashed, last = hashlib.sha256(str(size).encode()), max(0, size - _CONTENT_SAMPLE_BYTES)
    with path.open("rb") as file:
        for start in (0, last // 2, last):
            file.seek(start)
            hashed.update(file.read(_CONTENT_SAMPLE_BYTES))
    return hashed.hexdigest()[:16]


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
