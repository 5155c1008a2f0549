"""What a video's results are stored under."""

import functools
from collections.abc import Iterable

from components.base.errors import InputError, VideoError
from components.data.span import Footage
from components.io.files import fingerprint
from infra.stores.feature_store import ClipKey


def video_keys(wanted: Iterable[Footage]) -> tuple[dict[Footage, ClipKey], dict[Footage, str]]:
    """Returns the key of each that can be looked at, and the error of each other."""
    keys, errors = {}, {}
    fingerprint_of = functools.lru_cache(maxsize=1)(fingerprint)  # segments come in runs
    for footage in wanted:
        try:
            # A file's name need not be UTF-8, but Parquet's text must.
            name = str(footage).encode(errors="backslashreplace").decode()
            keys[footage] = ClipKey(name, fingerprint_of(footage.video))
        except (OSError, InputError) as error:
            errors[footage] = VideoError.describe(footage.video, error)
    return keys, errors
