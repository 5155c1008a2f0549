"""A process's environment, and memory settings for those that are reelcap's own.

glibc would hand large tensors back to the system, to fault them in again at the next layer or step.
That takes a tenth of extraction's time on a CPU, and a quarter of a large model's training.
"""

import ctypes
import gc
import os
import platform
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # mallopt's names for them
# A training step's tensors outgrow mallopt's threshold and a thread's arena, so all are kept.
TRAINER_ENVIRONMENT = {
    "MALLOC_ARENA_MAX": "1",
    "MALLOC_MMAP_MAX_": "0",
    "MALLOC_TRIM_THRESHOLD_": str(2**34),
}


def tune_process() -> None:
    # Imports and clip tables make millions of objects that live to the end. Searching them for
    # garbage would take a fifth of a short command's time.
    gc.set_threshold(200_000)
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_MMAP_THRESHOLD, 32 * 2**20)
        mallopt(_TRIM_THRESHOLD, 256 * 2**20)


@contextmanager
def variables_set(values: Mapping[str, str]) -> Iterator[None]:
    """Sets these environment variables for as long as the block runs."""
    before = {name: os.environ.get(name) for name in values}
    os.environ.update(values)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


@contextmanager
def without_standard_error() -> Iterator[None]:
    """Drops what native code writes there while the block runs."""
    kept = os.dup(2)
    try:
        with open(os.devnull, "w") as nowhere:
            os.dup2(nowhere.fileno(), 2)
        yield
    finally:
        os.dup2(kept, 2)
        os.close(kept)
