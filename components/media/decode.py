"""The one video decoder: frames are streamed, and converted only when asked for."""

from collections.abc import Iterator
from dataclasses import dataclass
from operator import attrgetter
from pathlib import Path

import av
from av.container import InputContainer
from av.video.stream import VideoStream

from components.base.errors import VideoError
from components.data.span import Span
from components.io.files import fingerprint
from components.media.container import MOST_PIXELS, is_seekable, opened, packets, stated_end
from components.media.guard import made_progress
from components.media.rendering import Picture, Renderer

_ROUNDING_SECONDS = 0.001  # of a time in a table, or in a container
_LEAST_SEEK_SECONDS = 4.0
_MOST_BOOKMARKS = 4  # a segment may be decoded twice, and may overlap the one before it
_MISSING_FRAMES, _MISSING_SECONDS = 3, 0.25  # an end that is earlier by both counts as cut off


@dataclass(frozen=True, slots=True)
class Frame:
    index: int
    seconds: float  # from the video's first frame, or from the span's start
    raw: av.VideoFrame
    renderer: Renderer

    def rgb(self) -> Picture:
        """Returns (height, width, 3), as a player shows it."""
        return self.renderer.stretched(self.unstretched_rgb())

    def unstretched_rgb(self) -> Picture:
        made_progress()
        return self.renderer.rgb(self.raw)

    def luma(self, width: int, height: int) -> Picture:
        """Returns (height, width), in full range."""
        return self.renderer.small(self.raw, width, height, "gray")

    @property
    def size_bytes(self) -> int:
        return sum(plane.buffer_size for plane in self.raw.planes)


@dataclass
class Findings:
    """What decoding learns on its way."""

    seconds: float = 0.0  # at which the last frame ends
    damaged_frames: int = 0
    missing_seconds: float = 0.0

    def warning(self) -> str | None:
        problems = [f"{self.damaged_frames} damaged frames"] if self.damaged_frames else []
        problems += (
            [f"its last {self.missing_seconds:.1f} s cut off"] if self.missing_seconds else []
        )
        return f"has {' and '.join(problems)}. What decodes is used." if problems else None


def decode_frames(
    path: Path,
    threads: int = 1,
    span: Span | None = None,
    findings: Findings | None = None,
    bookmarks: "Bookmarks | None" = None,
) -> Iterator[Frame]:
    """Yields every frame that decodes, in display order. Raises `VideoError` if there is none."""
    findings, index = findings or Findings(), -1
    frames = (
        _within(path, threads, span, findings, bookmarks or Bookmarks())
        if span
        else _timed(path, threads, 0, findings)
    )
    for index, (seconds, raw, renderer) in enumerate(frames):
        yield Frame(index, seconds, raw, renderer)
    if index < 0 and span and findings.seconds:
        raise VideoError(
            f"{path} ends at {findings.seconds:.1f} s, before its segment starts at "
            f"{span.start:g} s. Correct the start and end, or drop them if the file is cut already."
        )
    if index < 0:
        raise VideoError(f"{path}: no frame decodes. Replace the file.")


def count_packets(path: Path) -> int:
    """Returns what is nearly always the number of frames, without decoding."""
    with opened(path) as (container, track):
        return sum(1 for packet in packets(container, track) if packet and not packet.is_discard)


_Stamped = tuple[float, av.VideoFrame, Renderer]
_Timed = Iterator[_Stamped]


class _Cursor:
    """A video that is being decoded: the frame that comes next, and the one before it."""

    def __init__(self, path: Path, threads: int, start: float) -> None:
        self.findings = Findings()
        self._frames = _timed(path, threads, start, self.findings)
        self.before: _Stamped | None = None
        self.frame = next(self._frames, None)

    def advance(self) -> None:
        self.before, self.frame = self.frame, next(self._frames, None)


class Bookmarks:
    """Where the last few segments of one video ended, with their decoders still open.

    A seek goes back to a keyframe. In a video that has few, each segment would so decode all
    that came before it again.
    """

    def __init__(self) -> None:
        self._video: tuple[Path, str] | None = None
        self._cursors: list[tuple[float, _Cursor]] = []

    def cursor_before(self, path: Path, threads: int, start: float) -> _Cursor:
        """Returns the nearer of a bookmark and a seek."""
        if self._video != (video := (path, fingerprint(path) if path.is_file() else "")):
            self._video, self._cursors = video, []
        earlier = [pair for pair in self._cursors if pair[0] <= start]
        mark = max(earlier, key=lambda pair: pair[0], default=None)
        if not mark or start - mark[0] > _ROUNDING_SECONDS:
            sought = _sought(path, threads, start)
            if not mark or (sought.frame and sought.frame[0] > mark[0]):
                return sought
        self._cursors.remove(mark)
        return mark[1]

    def keep(self, seconds: float, cursor: _Cursor) -> None:
        self._cursors = [*self._cursors, (seconds, cursor)][-_MOST_BOOKMARKS:]


def _sought(path: Path, threads: int, start: float) -> _Cursor:
    # A seek may land late where a file has no index, so each try starts further back.
    for margin in (0, 4, 32, start):
        cursor = _Cursor(path, threads, max(0.0, start - margin))
        if cursor.frame and cursor.frame[0] <= start + _ROUNDING_SECONDS:
            break
    return cursor


def _within(
    path: Path, threads: int, span: Span, findings: Findings, bookmarks: Bookmarks
) -> _Timed:
    start, end = (edge - _ROUNDING_SECONDS for edge in span)
    cursor = bookmarks.cursor_before(path, threads, span.start)
    while cursor.frame and cursor.frame[0] < start:
        cursor.advance()
        cursor.findings.damaged_frames = 0
    is_between_frames = (
        cursor.frame[0] >= end if cursor.frame else cursor.findings.seconds > span.start
    )
    if cursor.before and is_between_frames:
        yield 0.0, *cursor.before[1:]  # it stays on screen throughout
    while cursor.frame and cursor.frame[0] < end:
        yield max(0.0, cursor.frame[0] - span.start), *cursor.frame[1:]
        cursor.advance()
    vars(findings).update(vars(cursor.findings))
    cursor.findings.damaged_frames = 0
    if cursor.frame:
        bookmarks.keep(span.end, cursor)


def _timed(path: Path, threads: int, start: float, findings: Findings) -> _Timed:
    """The frames from about `start` on, with times that only ever increase."""
    with opened(path) as (container, track):
        decoder = track.codec_context
        decoder.thread_type, decoder.thread_count = "AUTO", threads
        decoder.options = {"max_pixels": str(MOST_PIXELS)}
        usual_gap, base = 1 / float(track.guessed_rate or 25), track.time_base
        numerator, denominator = (base.numerator, base.denominator) if base else (0, 1)
        # AVI stores no display times: those that FFmpeg makes up are out of order with B-frames.
        ticks_of = attrgetter("dts" if container.format.name == "avi" else "pts")
        frames = _decoded(container, track, findings)
        if (raw := next(frames, None)) is None:
            return
        renderer, origin = Renderer(raw, float(track.sample_aspect_ratio or 1)), ticks_of(raw)
        if start > _LEAST_SEEK_SECONDS and origin is not None and is_seekable(path, container):
            container.seek(origin + int(start * denominator / numerator), stream=track)
            frames = _decoded(container, track, findings)
            raw = next(frames, None)
        seconds, shift, latest = -usual_gap, 0.0, -usual_gap
        while raw is not None:
            ticks, stamped = ticks_of(raw), -1.0
            if ticks is not None:
                origin = ticks if origin is None else origin
                stamped = (ticks - origin) * numerator / denominator
                if stamped < latest - 1:  # the clock has started again
                    shift = seconds + usual_gap - stamped
                latest = stamped
                stamped += shift
            seconds = stamped if stamped > seconds else seconds + usual_gap
            findings.seconds = seconds + (raw.duration * numerator / denominator or usual_gap)
            yield seconds, raw, renderer
            raw = next(frames, None)
        stated = stated_end(container, track) or 0
        missing = stated - (origin or 0) * numerator / denominator - findings.seconds
        if missing > max(_MISSING_FRAMES * usual_gap, _MISSING_SECONDS):
            findings.missing_seconds = missing


def _decoded(
    container: InputContainer, track: VideoStream, findings: Findings
) -> Iterator[av.VideoFrame]:
    for packet in packets(container, track):
        try:
            frames = track.decode(packet)
        except av.FFmpegError:
            findings.damaged_frames += 1
            continue
        findings.damaged_frames += sum(frame.is_corrupt for frame in frames)
        yield from frames
