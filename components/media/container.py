"""Opening a video file safely, choosing its picture track, and reading its packets."""

import functools
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from components.base.errors import VideoError
from components.io.files import fingerprint
from components.media.guard import made_progress

MOST_PIXELS = 8192 * 8192
# Real containers only: playlist formats (HLS, concat) would open other files and addresses.
_CONTAINERS = "mov,avi,matroska,mpegts,mpeg,gif,flv,asf,ogg,mxf,dv,nut,yuv4mpegpipe"
_STILL_CODECS = ("mjpeg", "png", "bmp", "webp")
_REORDERING_SECONDS = 1.0


@contextmanager
def opened(path: Path) -> Iterator[tuple[InputContainer, VideoStream]]:
    """Yields the file and its video track. FFmpeg's errors within the block become `VideoError`."""
    if path.exists() and not path.is_file():
        raise VideoError(f"{path} is not a regular file. Save it as one.")
    if path.exists() and not path.stat().st_size:
        raise VideoError(f"{path} is empty. Replace or remove the file.")
    try:
        # An absolute path can't be mistaken for a URL.
        options = {"format_whitelist": _CONTAINERS}
        with av.open(str(path.absolute()), container_options=options) as container:
            yield container, _picture_track(container, path)
    except av.FFmpegError as error:
        reason = "no video format fits it" if isinstance(error, ValueError) else error.strerror
        raise VideoError(
            f"{path} can't be read as a video ({reason}). Replace or remove the file."
        ) from None


def _picture_track(container: InputContainer, path: Path) -> VideoStream:
    """As a player chooses: no cover art, and then the default track, and then the largest."""
    kinds = av.stream.Disposition
    tracks = [
        track for track in container.streams.video if not track.disposition & kinds.attached_pic
    ]
    if not tracks:
        raise VideoError(f"{path} has no video track. Replace or remove the file.")
    if not (tracks := [track for track in tracks if track.codec_context]):
        raise VideoError(f"{path}: FFmpeg has no decoder for its video. Convert it to H.264.")
    track = max(
        tracks,
        key=lambda track: (
            track.codec_context.name not in _STILL_CODECS,
            bool(track.disposition & kinds.default),
            track.codec_context.width * track.codec_context.height,
        ),
    )
    if track.codec_context.width * track.codec_context.height > MOST_PIXELS:
        raise VideoError(f"{path} is over the limit of 8192×8192 pixels. Scale it down.")
    return track


def packets(container: InputContainer, track: Any) -> Iterator[Any]:
    """Yields as many as can be read, and then an empty one, which drains the decoder."""
    try:
        for packet in container.demux(track):
            made_progress()
            if packet.size:
                yield packet
    except av.FFmpegError:
        pass  # the missing end is noticed from the stated duration
    yield None


def stated_end(container: InputContainer, track: VideoStream) -> float | None:
    """Returns when the header says that the track ends, on its own clock."""
    tick = float(track.time_base or 0)
    if container.format.name == "avi":  # FFmpeg shortens the duration to fit a cut-off file
        return track.frames * tick
    if track.duration:
        return ((track.start_time or 0) + track.duration) * tick
    parts = track.metadata.get("DURATION", "").split(":")  # Matroska's
    if len(parts) == 3 and all(part.replace(".", "", 1).isdecimal() for part in parts):
        return 3600 * float(parts[0]) + 60 * float(parts[1]) + float(parts[2])
    return None


def stated_length(path: Path) -> float | None:
    """Returns the seconds that the file's header gives, without decoding."""
    with opened(path) as (container, _):
        return container.duration / av.time_base if container.duration else None


def is_seekable(path: Path, container: InputContainer) -> bool:
    """Joined broadcasts start their clock again, so one time may name several places."""
    return "mpeg" not in container.format.name or _has_one_clock(path, fingerprint(path))


@functools.lru_cache(maxsize=16)
def _has_one_clock(path: Path, _fingerprint: str) -> bool:
    with opened(path) as (container, track):
        latest, slack = -float("inf"), _REORDERING_SECONDS / float(track.time_base or 1)
        for ticks in (
            packet.dts for packet in packets(container, track) if packet and packet.dts is not None
        ):
            if ticks < latest - slack:
                return False
            latest = max(latest, ticks)
    return True
