"""A stretch of a video."""

import functools
from typing import NamedTuple

from components.io.locations import Location, real_path


class Span(NamedTuple):
    """In seconds from the video's first frame."""

    start: float
    end: float

    def fragment(self) -> str:
        """Returns the W3C media fragment that follows a video's name."""
        return f"#t={_shortest(self.start)},{_shortest(self.end)}"


@functools.lru_cache(2**16)
def _shortest(seconds: float) -> str:
    return f"{seconds:.3f}".rstrip("0").rstrip(".").replace("inf", "")


WHOLE = Span(0, float("inf"))


class Footage(NamedTuple):
    """A video, or a part of one."""

    video: Location
    span: Span | None = None

    def __str__(self) -> str:
        return f"{self.video}{self.span.fragment() if self.span else ''}"

    def absolute(self) -> "Footage":
        return Footage(self.video.absolute(), self.span)

    def real(self) -> "Footage":
        """Returns it with its links resolved, which is how the feature store knows it."""
        return Footage(real_path(self.video), self.span)
