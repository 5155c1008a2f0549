"""The one video decoder: frames are streamed, and converted only when asked for."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from fractions import Fraction
from operator import attrgetter
from pathlib import Path

import av
import numpy as np
from av.container import InputContainer
from av.video.reformatter import Interpolation, VideoReformatter
from av.video.stream import VideoStream
from numpy.typing import NDArray

from components.errors import VideoError
from components.media.guard import made_progress

MOST_PIXELS = 8192 * 8192
# Real containers only: playlist formats (HLS, concat) would open other files and addresses.
_CONTAINERS = "mov,avi,matroska,mpegts,mpeg,gif,flv,asf,ogg,mxf,dv,nut,yuv4mpegpipe"

Picture = NDArray[np.uint8]


@dataclass(frozen=True, slots=True)
class Frame:
    index: int
    seconds: float  # from the video's first frame
    raw: av.VideoFrame
    converter: VideoReformatter

    def rgb(self) -> Picture:
        """(height, width, 3), upright."""
        made_progress()
        picture = self.converter.reformat(self.raw, format="rgb24", threads=1).to_ndarray()
        return np.ascontiguousarray(np.rot90(picture, round(self.raw.rotation / 90)), np.uint8)

    def luma(self, width: int, height: int) -> Picture:
        """(height, width), full range."""
        gray = self.converter.reformat(
            self.raw, width, height, "gray", interpolation=Interpolation.AREA, threads=1
        )
        rows = np.asarray(gray.planes[0], np.uint8).reshape(height, -1)
        return rows[:, :width].copy()

    @property
    def size_bytes(self) -> int:
        return sum(plane.buffer_size for plane in self.raw.planes)


def decode_frames(path: Path, threads: int = 1) -> Iterator[Frame]:
    """Every frame in display order. Raises `VideoError` if there is none, or one is damaged."""
    with opened(path) as (container, stream):
        stream.thread_type = "AUTO"
        stream.thread_count = threads
        usual_gap = 1 / float(stream.guessed_rate or 25)
        converter = VideoReformatter()
        tick = stream.time_base or Fraction(0)
        numerator, denominator = tick.numerator, tick.denominator
        # AVI stores no display times: those that FFmpeg makes up are out of order with B-frames.
        ticks_of = attrgetter("dts" if container.format.name == "avi" else "pts")
        origin: int | None = None
        index, seconds = -1, -usual_gap
        for index, raw in enumerate(container.decode(stream)):
            made_progress()
            ticks, stamped = ticks_of(raw), -1.0
            if ticks is not None:
                origin = ticks if origin is None else origin
                stamped = (ticks - origin) * numerator / denominator
            seconds = stamped if stamped > seconds else seconds + usual_gap
            yield Frame(index, seconds, raw, converter)
        if index < 0:
            raise VideoError(f"{path}: no frame decodes. Replace the file.")


def count_packets(path: Path) -> int:
    """Nearly always the number of frames, found without decoding."""
    with opened(path) as (container, stream):
        count = 0
        for packet in container.demux(stream):
            made_progress()
            count += bool(packet.size and not packet.is_discard)
        return count


@contextmanager
def opened(path: Path) -> Iterator[tuple[InputContainer, VideoStream]]:
    """The file and its video track. FFmpeg's errors within the block become `VideoError`."""
    try:
        # An absolute path can't be mistaken for a URL.
        with av.open(
            str(path.absolute()),
            container_options={"format_whitelist": _CONTAINERS},
            metadata_errors="ignore",
        ) as container:
            cover_art = av.stream.Disposition.attached_pic
            streams = [s for s in container.streams.video if not s.disposition & cover_art]
            if not streams:
                raise VideoError(f"{path} has no video track. Replace or remove the file.")
            if streams[0].width * streams[0].height > MOST_PIXELS:
                raise VideoError(f"{path} is over the limit of 8192×8192 pixels. Scale it down.")
            yield container, streams[0]
    except av.FFmpegError as error:
        raise VideoError(
            f"{path} can't be read as a video ({error.strerror}). Replace or remove the file."
        ) from None
