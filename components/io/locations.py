"""Where a file is: on a disk, or in an object store that pyarrow reaches."""

import functools
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath
from typing import Any, Literal, NamedTuple, Self

from components.base.errors import InputError
from components.base.lazy import lazy_imports

with lazy_imports():
    from pyarrow.fs import FileSelector, FileSystem


_URI = re.compile(r"([a-z][a-z0-9]+)://(.*?)(?:\?((?:\w+=[^&]*&?)+))?", re.DOTALL)
_SCHEMES = ("s3", "gs")


class StorageError(InputError):
    """An object store refused, or didn't answer. The file itself may be sound."""


class ObjectStatus(NamedTuple):
    st_size: int
    st_mtime_ns: int


@dataclass(frozen=True, order=True, slots=True)
class BucketPath:
    """The part of `pathlib.Path` that we use. It is no `os.PathLike`, so no disk can get it."""

    scheme: str
    key: str  # with the bucket first
    options: str = field(default="", compare=False)  # pyarrow's, from the URI's query
    listed: ObjectStatus | None = field(default=None, compare=False)  # saves a request per file

    def __str__(self) -> str:
        return f"{self.scheme}://{self.key}"

    def address(self) -> str:
        """Returns its URI with its options, so that `location` gives it back whole."""
        return f"{self}?{self.options}" if self.options else str(self)

    def __truediv__(self, name: str) -> "BucketPath":
        key = os.path.normpath(f"{self.key}/{name}")
        return BucketPath(self.scheme, key, self.options)

    @property
    def name(self) -> str:
        return self.key.rpartition("/")[2]

    @property
    def stem(self) -> str:
        return PurePosixPath(self.name).stem

    @property
    def suffix(self) -> str:
        return PurePosixPath(self.name).suffix

    @property
    def parent(self) -> "BucketPath":
        return self / ".." if "/" in self.key else self

    @property
    def filesystem(self) -> Any:
        return _filesystem(self.scheme, self.key.partition("/")[0], self.options)

    def with_name(self, name: str) -> "BucketPath":
        return self.parent / name

    def absolute(self) -> Self:
        return self

    def exists(self) -> bool:
        return self._kind() != "NotFound"

    def is_dir(self) -> bool:
        return self._kind() == "Directory"

    def is_file(self) -> bool:
        return self._kind() == "File"

    def stat(self) -> ObjectStatus:
        if status := self.listed or _status(self._info()):
            return status
        raise FileNotFoundError(2, "No such file", str(self))

    def glob(self, pattern: str) -> list["BucketPath"]:
        first, _, rest = pattern.partition("/")
        found = [path for path in self._listing(False) if PurePosixPath(path.name).match(first)]
        return [deep for p in found if not p.listed for deep in p.glob(rest)] if rest else found

    def rglob(self, pattern: str) -> list["BucketPath"]:
        return [path for path in self._listing(True) if PurePosixPath(path.name).match(pattern)]

    def open(self, _mode: Literal["rb"]) -> Any:
        with self.reaching():
            return self.filesystem.open_input_file(self.key)

    def read_bytes(self) -> bytes:
        with self.reaching(), self.open("rb") as file:
            return bytes(file.read())

    def unlink(self, missing_ok: bool = False) -> None:
        if self.exists() or not missing_ok:
            with self.reaching():
                self.filesystem.delete_file(self.key)

    @contextmanager
    def reaching(self) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            raise FileNotFoundError(2, "No such file", str(self)) from None
        except OSError as error:
            raise StorageError(
                f"{self} can't be reached ({error}). Check the bucket's name, your credentials "
                "and AWS_ENDPOINT_URL, and run again."
            ) from None

    def _info(self) -> Any:
        with self.reaching():
            return self.filesystem.get_file_info(self.key)

    def _kind(self) -> str:
        return "File" if self.listed else str(self._info().type.name)

    def _listing(self, recursive: bool) -> list["BucketPath"]:
        with self.reaching():
            infos = self.filesystem.get_file_info(FileSelector(self.key, True, recursive))
        return [replace(self, key=info.path, listed=_status(info)) for info in infos]


Location = Path | BucketPath


def location(name: str | os.PathLike[str] | BucketPath, beside: Location | None = None) -> Location:
    """Reads a path or a URI. A relative path starts from the folder `beside`."""
    if isinstance(name, BucketPath):
        return name
    if not (uri := _URI.fullmatch(text := os.fspath(name))):
        path = Path(os.path.expanduser(text))
        return path if beside is None or path.is_absolute() else beside / str(path)
    scheme, key, options = uri.groups("")
    if scheme == "file":
        return Path(key)
    if "@" in key.partition("/")[0]:
        raise InputError(
            f"A {scheme}:// address holds credentials, which would end up in logs. "
            "Put them in AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY."
        )
    if scheme not in _SCHEMES or not key.strip("/"):
        raise InputError(f"{text} can't be opened. Give a path, or s3://BUCKET/PATH.")
    return BucketPath(scheme, os.path.normpath(key.strip("/")), options)


def real_path(path: Location) -> Location:
    """Resolves its links. Unlike `Path.resolve`, it doesn't raise where they form a loop."""
    return Path(os.path.realpath(path)) if isinstance(path, Path) else path


@functools.cache
def _filesystem(scheme: str, bucket: str, options: str) -> Any:
    if "AWS_ACCESS_KEY_ID" in os.environ:  # or AWS's client still asks the metadata address
        os.environ.setdefault("AWS_EC2_METADATA_DISABLED", "true")
    try:
        return FileSystem.from_uri(f"{scheme}://{bucket}?{options}")[0]
    except ValueError as error:
        raise InputError(f"{scheme}://{bucket}: {error}. Correct the address.") from None


def _status(info: Any) -> ObjectStatus | None:
    # In whole seconds: a listing may give more digits than a request for one object does.
    return ObjectStatus(info.size, info.mtime_ns // 10**9 * 10**9) if info.is_file else None
