"""Memory settings for the processes that are reelcap's own, and not a user's program."""

import ctypes
import gc
import platform

_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # mallopt's names for them


def tune_process() -> None:
    # Imports and clip tables make millions of objects that live to the end. Searching them for
    # garbage would take a fifth of a short command's time.
    gc.set_threshold(200_000)
    # glibc would hand a network's activations back to the system, to fault them in again at the
    # next layer, which takes a tenth of the time.
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_MMAP_THRESHOLD, 32 * 2**20)
        mallopt(_TRIM_THRESHOLD, 256 * 2**20)
