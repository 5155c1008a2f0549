"""Decoding in a process of its own, so that a video that hangs or crashes it harms no other."""

import contextlib
import gc
import mmap
import multiprocessing
import os
import signal
import sys
import threading
import time
import warnings
import weakref
from collections.abc import Callable
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, NoReturn

from components.base.errors import BugError, InputError, VideoError, for_another_process
from components.io.locations import Location
from components.io.transfer import local_copy

TIMEOUT_VARIABLE, _DEFAULT_TIMEOUT = "REELCAP_DECODE_TIMEOUT", "60"

_pulse = memoryview(bytearray(1))  # in a decoding process: memory that its parent watches
_forking = threading.Lock()


def made_progress() -> None:
    """Only a standstill times out, so a long video needs no longer limit than a short one."""
    _pulse[0] = 1


class Guarded[T]:
    """Calls `work(video, …)` in a forked process, which is replaced when a video ends it.

    A fork, since a new interpreter would spend seconds importing the networks' preprocessing.
    """

    def __init__(self, work: Callable[..., T]) -> None:
        self._work, self._timeout = work, _timeout_seconds()
        self._child: _Child | None = None
        self._copies, self._copy = contextlib.ExitStack(), dict[object, Path]()

    def __call__(self, video: Location, *arguments: Any, keep_copy: bool = False) -> T:
        """Raises `VideoError` where the video is at fault, and `BugError` where the code is.

        With `keep_copy`, a video that was fetched from a bucket is kept for the next call.
        """
        try:
            if (key := (video, isinstance(video, Path) or video.stat())) not in self._copy:
                self._drop_copy()
                self._copy[key] = self._copies.enter_context(local_copy(video))
        except (OSError, InputError) as error:
            raise VideoError(VideoError.describe(video, error)) from None
        try:
            return self._ask(file := self._copy[key].absolute(), arguments)
        except VideoError as error:
            raise VideoError(str(error).replace(str(file), str(video))) from None
        finally:
            if not keep_copy:
                self._drop_copy()

    def _drop_copy(self) -> None:
        self._copy.clear()
        self._copies.close()

    def _ask(self, file: Path, arguments: tuple[Any, ...]) -> T:
        # Set aside until it has answered, so that an interruption leaves no answer waiting.
        child, self._child = self._child or _Child(self._work), None
        try:
            child.pipe.send((file, *arguments))
            while not child.pipe.poll(self._timeout):
                if not child.pulse[0]:
                    raise VideoError(
                        f"{file}: the decoder gave no frame for {self._timeout:g} s, and was "
                        f"stopped. Replace the file, or raise {TIMEOUT_VARIABLE}."
                    )
                child.pulse[0] = 0
            answer: T | InputError | BugError = child.pipe.recv()
            self._child = child
        except (EOFError, OSError):
            raise VideoError(
                f"{file}: the decoder crashed. Run again, and replace the file if it repeats."
            ) from None
        finally:
            if not self._child:
                child.end()
        if isinstance(answer, InputError | BugError):
            raise answer
        return answer


class _Child:
    def __init__(self, work: Callable[..., Any]) -> None:
        self.pulse, parent = memoryview(mmap.mmap(-1, 1)), os.getpid()
        # Locked, or another thread's child would inherit `theirs` and hide this one's death.
        with _forking, warnings.catch_warnings():
            warnings.filterwarnings("ignore", "This process .* is multi-threaded")
            self.pipe, theirs = multiprocessing.Pipe()
            scalers = _scalers_of_other_threads()
            if not (pid := os.fork()):
                _serve(work, theirs, self.pulse, parent)
            del scalers
            theirs.close()
        self.end = weakref.finalize(self, _end, pid, parent)


def _scalers_of_other_threads() -> list[object]:
    """PyAV has one a thread. A fork would free them, and wait for their workers for ever."""
    by_thread = getattr(sys.modules.get("av.video.frame"), "_thread_local", None)
    return gc.get_referents(*gc.get_referents(by_thread))


def _serve(work: Callable[..., Any], pipe: Connection, pulse: memoryview, parent: int) -> NoReturn:
    global _pulse
    _pulse = pulse
    gc.freeze()  # the parent's garbage may own threads that are not here
    try:
        _release_descriptors(keep=pipe.fileno())
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        threading.Thread(target=_exit_with, args=(parent,), daemon=True).start()
        if torch := sys.modules.get("torch"):
            torch.set_num_threads(1)  # OpenMP's threads don't survive a fork
        while True:
            file, *arguments = pipe.recv()
            try:
                pipe.send(work(file, *arguments))
            except Exception as error:
                pipe.send(_blamed(file, error))
    finally:
        os._exit(1)


def _blamed(video: Path, error: Exception) -> InputError | BugError:
    """Only what reading this very file can cause counts against it."""
    if isinstance(error, OSError) and str(error.filename) == str(video):
        return VideoError(VideoError.describe(video, error))
    if isinstance(error, MemoryError):
        return VideoError(f"{video} needs more memory than is free. Scale it down.")
    return for_another_process(error)


def _release_descriptors(keep: int) -> None:
    """Or the parent's pipes and sockets would stay open, and their other ends wait for ever."""
    nothing = os.open(os.devnull, os.O_RDWR)  # in their place, since objects still hold the numbers
    for number in map(int, os.listdir("/dev/fd")):
        if number > 2 and number not in (keep, nothing):
            os.dup2(nothing, number)


def _exit_with(parent: int) -> None:
    while os.getppid() == parent:
        time.sleep(0.5)
    os._exit(1)


def _end(pid: int, parent: int) -> None:
    if os.getpid() == parent:
        with contextlib.suppress(ProcessLookupError, ChildProcessError):  # Ray reaps on its own
            os.kill(pid, signal.SIGKILL)
            os.waitpid(pid, 0)


def _timeout_seconds() -> float:
    text = os.environ.get(TIMEOUT_VARIABLE) or _DEFAULT_TIMEOUT
    if not text.replace(".", "", 1).isdecimal() or not 0 < float(text) <= 86_400:
        raise InputError(f"{TIMEOUT_VARIABLE} is {text!r}. Give seconds, up to 86400.")
    return float(text)
