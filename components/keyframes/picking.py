"""From a video to its chosen frames, decoding it once where memory allows."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Literal

from components.base.errors import VideoError
from components.data.frame_rule import FrameRule
from components.data.span import Span
from components.keyframes.selection import Moment, Selection, select_keyframes
from components.media.decode import Bookmarks, Findings, Frame, count_packets, decode_frames
from components.media.rendering import Picture

# Decoded frames wait for the choice up to this size; past it, the video is decoded again.
MOST_HELD_BYTES = 320 * 2**20

Hold = Literal["none", "picked", "any"]


def even_indices(total: int, count: int) -> list[int]:
    """Returns the middles of `count` equal parts. Frames repeat in a video that has fewer."""
    return [(2 * part + 1) * total // (2 * count) for part in range(count)]


class PickedFrames:
    """A video's frames under a rule. Raises `VideoError` if the video can't be read."""

    def __init__(
        self,
        video: Path,
        rule: FrameRule,
        hold: Hold = "picked",
        threads: int = 1,
        span: Span | None = None,
        bookmarks: Bookmarks | None = None,
    ) -> None:
        """`hold` says which frames will be asked for, so that they needn't be decoded again."""
        self._video, self._threads, self._span = video, threads, span
        self.findings, self._bookmarks = Findings(), bookmarks
        self._held: dict[int, Frame] = {}
        self.seconds: list[float] = []  # of every frame
        if rule.method == "ms-ssim":
            self.selection = select_keyframes(self._decode_holding(lambda _: hold != "none"), rule)
        else:
            hold = "any" if span and hold == "picked" else hold  # its packets can't be counted
            likely = set(even_indices(count_packets(video), rule.count) if hold == "picked" else ())
            deque(self._decode_holding(lambda index: hold == "any" or index in likely), maxlen=0)
            chosen = even_indices(len(self.seconds), rule.count)
            self.selection = Selection([Moment(index, self.seconds[index]) for index in chosen])

    def pictures(self, indices: Iterable[int] | None = None) -> Iterator[Picture]:
        """Yields (height, width, 3) pictures, by rising index or else for each moment."""
        return (frame.rgb() for frame in self.frames(indices))

    def frames(self, indices: Iterable[int] | None = None) -> Iterator[Frame]:
        picked = (moment.frame for moment in self.selection.moments)
        repeats = Counter(picked if indices is None else indices)
        if repeats.keys() <= self._held.keys():
            frames = (self._held[index] for index in list(repeats))
        else:
            self._held.clear()
            frames = (frame for frame in self._decode(Findings()) if frame.index in repeats)
        for count in repeats.values():
            frame = next(frames, None)
            if frame is None:
                raise VideoError(f"{self._video} changed while it was read. Run again.")
            yield from [frame] * count
        if self._span and self._bookmarks:
            deque(frames, maxlen=0)  # to the segment's end, where the next one starts

    def _decode(self, findings: Findings) -> Iterator[Frame]:
        return decode_frames(self._video, self._threads, self._span, findings, self._bookmarks)

    def _decode_holding(self, wanted: Callable[[int], bool]) -> Iterator[Frame]:
        room = MOST_HELD_BYTES
        for frame in self._decode(self.findings):
            self.seconds.append(frame.seconds)
            if room >= 0 and wanted(frame.index):
                self._held[frame.index] = frame
                room -= frame.size_bytes
                if room < 0:
                    self._held.clear()
            yield frame
