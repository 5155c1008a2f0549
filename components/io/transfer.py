"""Writing, copying and removing files, wherever they are. None is ever seen half written."""

import os
import shutil
import tempfile
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from components.base.errors import InputError
from components.base.lazy import lazy_imports
from components.io.locations import BucketPath, Location

with lazy_imports():
    from pyarrow import fs


@contextmanager
def written_atomically(path: Location) -> Iterator[Path]:
    """Yields a draft's path; the draft becomes `path` only if the block finishes."""
    is_local = isinstance(path, Path)
    folder = path.parent if isinstance(path, Path) else Path(tempfile.gettempdir())
    draft = folder / f".{uuid.uuid4().hex}.draft"
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield draft
        if isinstance(path, Path):
            with draft.open("rb+") as file:
                os.fsync(file.fileno())
            draft.replace(path)
        else:
            _copy_file(draft, path)  # an object appears when its upload is complete
    except OSError as error:
        raise unwritable(path if is_local else folder, error) from None
    finally:
        if draft.exists():
            draft.unlink()


def unwritable(path: Location, error: Exception) -> InputError:
    number = getattr(error, "errno", None)
    return InputError(
        f"{path} can't be written ({os.strerror(number) if number else error}). "
        "Free some space or fix its permissions, and run again."
    )


@contextmanager
def written_folder(folder: Location, last: str = "") -> Iterator[Path]:
    """Yields a folder on this machine to fill. The file `last` says that it is complete."""
    if isinstance(folder, Path):
        folder.mkdir(parents=True, exist_ok=True)
        yield folder
        return
    with tempfile.TemporaryDirectory(prefix="reelcap-") as draft:
        yield Path(draft)
        copy_folder(Path(draft), folder, last)


@contextmanager
def local_copy(path: Location) -> Iterator[Path]:
    """Yields a file or a folder on this machine. Errors within the block name the original."""
    if isinstance(path, Path):
        yield path
        return
    with tempfile.TemporaryDirectory(prefix="reelcap-") as scratch:
        copy = Path(scratch) / path.name
        if path.is_file():
            _copy_file(path, copy)
        else:
            copy_folder(path, copy)
        try:
            yield copy
        except InputError as error:
            raise type(error)(str(error).replace(str(copy), str(path))) from None


def copy_folder(source: Location, target: Location, last: str = "") -> None:
    """Adds to `target`, and replaces its files of the same names."""
    files = [file for file in source.rglob("*") if file.is_file()]
    for file in sorted(files, key=lambda file: file.name == last):
        copy_file(file, target / str(file).removeprefix(f"{source}/"))


def copy_file(source: Location, target: Location, link: bool = False) -> None:
    """With `link`, the two share their bytes where the disk allows it, which takes no space."""
    with written_atomically(target) as draft:
        if link and isinstance(source, Path):
            with suppress(OSError):
                draft.hardlink_to(source)
                return
        _copy_file(source, draft)


def remove_folder(folder: Location) -> None:
    if not folder.exists():
        return
    if isinstance(folder, Path):
        try:
            shutil.rmtree(folder)
        except OSError as error:
            raise InputError(
                f"{folder} can't be removed ({error.strerror or error}). "
                "Make it writable, and run again."
            ) from None
    else:
        with folder.reaching():
            folder.filesystem.delete_dir(folder.key)


def require_writable_folder(folder: Location) -> None:
    """Checks before the work that its result has somewhere to go. The folder needn't exist yet."""
    if isinstance(folder, BucketPath):
        with written_atomically(probe := folder / f".{uuid.uuid4().hex}.probe") as draft:
            draft.touch()
        probe.unlink()
        return
    nearest = nearest_existing(folder)
    if not nearest.is_dir() or not os.access(nearest, os.W_OK):
        raise InputError(f"{nearest} is not a folder that you can write to. Choose another place.")


def nearest_existing(path: Path) -> Path:
    return next(ancestor for ancestor in (path, *path.absolute().parents) if ancestor.exists())


def _copy_file(source: Location, target: Location) -> None:
    if isinstance(source, Path) and isinstance(target, Path):
        shutil.copyfile(source, target)
        return
    (origin, reader), (goal, writer) = (
        (place.key, place.filesystem)
        if isinstance(place, BucketPath)
        else (str(place.absolute()), fs.LocalFileSystem())
        for place in (source, target)
    )
    remote = next(place for place in (source, target) if isinstance(place, BucketPath))
    with remote.reaching():
        fs.copy_files(origin, goal, reader, writer)
