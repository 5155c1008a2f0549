"""Locks that end with their holder, on a disk or in a bucket."""

import contextlib
import threading
import time
import uuid
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from components.base.errors import InputError
from components.io.files import write_json
from components.io.locations import BucketPath, Location, StorageError

_RENEW_SECONDS, _EXPIRY_SECONDS, _SETTLE_SECONDS = 2.0, 10.0, 0.5


@contextlib.contextmanager
def exclusively(lock_file: Location, if_taken: InputError | None = None) -> Iterator[None]:
    """Without `if_taken`, it waits for its turn."""
    if not isinstance(lock_file, Path):
        with _leased(lock_file, if_taken):
            yield
        return
    lock_file.parent.mkdir(parents=True, exist_ok=True)
    try:
        lock = FileLock(lock_file).acquire(blocking=if_taken is None)
    except Timeout as error:
        raise if_taken or error from None
    with lock:
        yield


@contextlib.contextmanager
def _leased(lease: BucketPath, if_taken: InputError | None) -> Iterator[None]:
    """Its holder keeps rewriting it. Others watch for a change, so no two clocks need agree."""
    while _is_held(lease) or not _won(lease):
        if if_taken:
            raise if_taken
    released = threading.Event()

    def renew() -> None:
        while not released.wait(_RENEW_SECONDS):
            with contextlib.suppress(StorageError):
                write_json(lease, uuid.uuid4().hex)

    renewing = threading.Thread(target=renew, daemon=True)
    renewing.start()
    try:
        yield
    finally:
        released.set()
        renewing.join()
        lease.unlink(missing_ok=True)


def _is_held(lease: BucketPath) -> bool:
    first, expiry = _content(lease), time.monotonic() + _EXPIRY_SECONDS
    while first and time.monotonic() < expiry:
        time.sleep(_SETTLE_SECONDS)
        if (now := _content(lease)) != first:
            return bool(now)
    return False


def _won(lease: BucketPath) -> bool:
    """Of two that found it free at once, the later write stands."""
    write_json(lease, claim := uuid.uuid4().hex)
    time.sleep(_SETTLE_SECONDS)
    return claim.encode() in _content(lease)


def _content(lease: BucketPath) -> bytes:
    try:
        return lease.read_bytes()
    except FileNotFoundError:
        return b""
