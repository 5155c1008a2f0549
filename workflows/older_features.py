"""Which features of an older store may have come from other pictures than their videos now give."""

from collections.abc import Sequence

from components.media.span import Footage
from infra.feature_store import ClipKey


def outdated(keys: dict[Footage, ClipKey], stored: Sequence[ClipKey]) -> dict[ClipKey, bool]:
    """Of the stored clips that are wanted now. It takes each one's first frame to tell."""
    asked = set(stored)
    if not (videos := {own.video: key for own, key in keys.items() if key in asked}):
        return {}
    from components.media.decode import is_plain
    from workflows.decoders import on_each_video

    plain = on_each_video(lambda file, _: is_plain(file), videos, "Checking older features")
    return {key: plain[video] is not True for video, key in videos.items()}
