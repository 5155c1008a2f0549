"""What a video's results are stored under."""

from collections.abc import Iterable

from components.errors import InputError, VideoError
from components.files import fingerprint
from components.locations import Location
from infra.feature_store import ClipKey


def video_keys(videos: Iterable[Location]) -> tuple[dict[Location, ClipKey], dict[Location, str]]:
    """The key of each video that can be looked at, and the error of each other."""
    keys, errors = {}, {}
    for video in videos:
        try:
            keys[video] = ClipKey(_storable(str(video)), fingerprint(video))
        except (OSError, InputError) as error:
            errors[video] = VideoError.describe(video, error)
    return keys, errors


def _storable(name: str) -> str:
    """A file's name need not be UTF-8, but Parquet's text must."""
    return name.encode(errors="backslashreplace").decode()
