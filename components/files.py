"""Reading users' files, and writing ours so that none is ever seen half written."""

import json
import os
import uuid
import zlib
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from components.errors import InputError, name_some

MOST_TEXT_BYTES = 2 * 2**30
_SAMPLE_BYTES = 4096


def read_text(path: Path) -> str:
    try:
        if path.stat().st_size > MOST_TEXT_BYTES:
            raise InputError(f"{path} is over the limit of 2 GiB for a text file. Split it.")
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise InputError(f"{path}, line {line}: not UTF-8 text. Save it as UTF-8.") from None
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Check the path.") from None


def read_json(path: Path, refuse_repeated_keys: bool = False) -> Any:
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


def write_json(path: Path, value: Any) -> None:
    with written_atomically(path) as draft:
        draft.write_text(json.dumps(value, indent=1, ensure_ascii=False), encoding="utf-8")


def require_version(found: Any, newest: int, path: Path) -> None:
    if str(found) not in map(str, range(1, newest + 1)):
        raise InputError(
            f"{path} has format version {found}, and this reelcap reads up to version {newest}. "
            "Upgrade reelcap."
        )


@contextmanager
def written_atomically(path: Path) -> Iterator[Path]:
    """Yields a draft's path; the draft becomes `path` only if the block finishes."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{uuid.uuid4().hex}.draft")
    try:
        yield draft
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def fingerprint(path: Path) -> str:
    """Changes when the file does, for two small reads."""
    with path.open("rb") as file:
        status = os.fstat(file.fileno())
        # The ends are read too, because copying tools can keep or fix a file's time.
        ends = file.read(_SAMPLE_BYTES)
        file.seek(max(0, status.st_size - _SAMPLE_BYTES))
        ends += file.read(_SAMPLE_BYTES)
    return f"{status.st_size}-{status.st_mtime_ns}-{zlib.crc32(ends):08x}"


def require_writable_folder(folder: Path) -> None:
    """Checked before the work, so that its result has somewhere to go. It needn't exist yet."""
    nearest = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"{nearest} is not a folder that you can write to. Choose another place.")
