"""Locks that end with their holder, on a disk or in a bucket."""

import contextlib
import random
import threading
import time
import uuid
from collections.abc import Iterator
from pathlib import Path

from filelock import FileLock, Timeout

from components.base.errors import InputError
from components.io.files import write_json
from components.io.locations import BucketPath, Location, ObjectStatus, StorageError

_RENEW_SECONDS, _EXPIRY_SECONDS, _LOOK_SECONDS = 2.0, 10.0, 0.5


@contextlib.contextmanager
def exclusively(lock_file: Location, if_taken: InputError | None = None) -> Iterator[None]:
    """Without `if_taken`, it waits for its turn."""
    if not isinstance(lock_file, Path):
        with _leased(lock_file.with_name(f"{lock_file.name}.claims"), if_taken):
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
def _leased(claims: BucketPath, if_taken: InputError | None) -> Iterator[None]:
    """Each job writes a claim of its own, and wins if it then sees no other.

    Of two jobs, the one that looks later must see the other's, however slow their requests are.
    The holder keeps rewriting its claim. Others watch for a change, so no two clocks need agree.
    """
    own = claims / uuid.uuid4().hex
    while True:
        write_json(own, uuid.uuid4().hex)
        if not (rivals := [claim for claim in claims.glob("*") if claim != own]):
            break
        own.unlink(missing_ok=True)
        if any(map(_is_held, rivals)) and if_taken:
            raise if_taken
        time.sleep(random.SystemRandom().uniform(0, _LOOK_SECONDS))  # or two would meet again
    released = threading.Event()

    def renew() -> None:
        while not released.wait(_RENEW_SECONDS):
            with contextlib.suppress(StorageError):
                write_json(own, uuid.uuid4().hex)

    renewing = threading.Thread(target=renew, daemon=True)
    renewing.start()
    try:
        yield
    finally:
        released.set()
        renewing.join()
        own.unlink(missing_ok=True)


def _is_held(claim: BucketPath) -> bool:
    """It deletes a claim whose holder has died."""
    claim = claim.parent / claim.name  # without what a listing knew of it
    first, expiry = _status(claim), time.monotonic() + _EXPIRY_SECONDS
    while first and time.monotonic() < expiry:
        time.sleep(_LOOK_SECONDS)
        if (now := _status(claim)) != first:
            return bool(now)
    if first:
        with contextlib.suppress(FileNotFoundError):  # another job may be deleting it too
            claim.unlink()
    return False


def _status(claim: BucketPath) -> ObjectStatus | None:
    """Reading it would take two requests, and fail if it were deleted between them."""
    try:
        return claim.stat()
    except FileNotFoundError:
        return None
