"""A stretch of a video."""

from typing import NamedTuple

from components.io.locations import Location


class Span(NamedTuple):
    """In seconds from the video's first frame."""

    start: float
    end: float

    def fragment(self) -> str:
        """Returns the W3C media fragment that follows a video's name."""
        start, end = (f"{seconds:.3f}".rstrip("0").rstrip(".") for seconds in self)
        return f"#t={start},{end.replace('inf', '')}"


WHOLE = Span(0, float("inf"))


class Footage(NamedTuple):
    """A video, or a part of one."""

    video: Location
    span: Span | None = None

    def __str__(self) -> str:
        return f"{self.video}{self.span.fragment() if self.span else ''}"

    def absolute(self) -> "Footage":
        return Footage(self.video.absolute(), self.span)
