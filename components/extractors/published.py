"""Reading features that others computed: a folder of `.npy` files, an `.npz`, or HDF5."""

import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from components.base.errors import InputError
from components.base.lazy import lazy_imports
from components.data.feature_set import Features

with lazy_imports():
    import h5py


MOST_VALUES_PER_CLIP = 2**26
_FORMS = "Give a folder of .npy files, an .npz or an HDF5 file, with one array per clip id."

Loaders = Mapping[str, Callable[[bool], Features]]  # given whether it may be empty


@contextmanager
def open_published(source: Path) -> Iterator[Loaders]:
    """Yields each array's name, with a function that reads and checks it."""
    if source.is_dir():
        files = sorted(path for path in source.rglob("*.npy") if not path.name.startswith("."))
        yield {
            path.relative_to(source).as_posix().removesuffix(".npy"): partial(
                _checked, partial(np.load, path, mmap_mode="r"), str(path)
            )
            for path in files
        }
    elif not source.exists():
        raise InputError(f"{source} does not exist. {_FORMS}")
    elif h5py.is_hdf5(source):
        with h5py.File(source, "r") as file:
            names: list[str] = []
            file.visit(names.append)
            yield _entries(file, [n for n in names if isinstance(file[n], h5py.Dataset)], source)
    elif zipfile.is_zipfile(source):
        with np.load(source) as archive:  # NumPy refuses pickles by default
            yield _entries(archive, archive.files, source)
    else:
        raise InputError(f"{source} is not a features file, or is cut short. {_FORMS}")


def _entries(container: Any, names: list[str], source: Path) -> Loaders:
    return {
        name: partial(_checked, partial(container.__getitem__, name), f"{source}, entry {name!r}")
        for name in names
    }


def _checked(read: Callable[[], Any], place: str, may_be_empty: bool) -> Features:
    try:
        array = read()
        if array.size > MOST_VALUES_PER_CLIP:
            raise InputError(f"{place} is over the limit of 2^26 values a clip. Keep fewer steps.")
        values = np.asarray(array).astype(np.float32, casting="same_kind")
    except (OSError, ValueError, TypeError, EOFError, AttributeError, zipfile.BadZipFile) as error:
        raise InputError(f"{place} is not an array of numbers ({error}). Save it again.") from None
    if values.ndim not in (1, 2) or not (values.size or may_be_empty):
        raise InputError(f"{place} has shape {values.shape}. Save it as (steps, width) or (width).")
    if not np.isfinite(values).all():
        raise InputError(f"{place} holds NaN or infinity. Compute it again, or remove it.")
    return Features(np.atleast_2d(values) if values.size else np.empty((0, 0), np.float32))
