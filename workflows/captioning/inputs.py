"""What there is to caption: files, folders, segments and bytes, whole or by scene."""

import math
import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from components.base.errors import InputError, VideoError
from components.base.lazy import lazy_imports
from components.data.scene_rule import SceneRule
from components.data.span import WHOLE, Footage, Span
from components.io.locations import BucketPath, Location
from components.media.discover import expand_videos
from components.settings.base import Settings
from components.settings.trees import Tree
from components.settings.validation import validate
from workflows.features.video_processes import on_each_video

with lazy_imports():
    from components.keyframes.scenes import find_scenes


AnyPath = str | os.PathLike[str] | BucketPath


class Segment(NamedTuple):
    """A part of a video, in seconds from its first frame. The video is a path or its bytes."""

    video: AnyPath | bytes
    start: float = 0.0
    end: float = math.inf


Video = AnyPath | bytes | Segment


@dataclass
class Wanted:
    """The footage to caption, in order, with what is known of it so far."""

    footage: list[Footage]
    labels: dict[Location, str]  # for the temporary files that hold bytes
    results: dict[Footage, dict[str, Any]] = field(default_factory=dict)  # by absolute path
    is_timed: bool = False  # whether its table has a start and an end

    def rows(self) -> list[dict[str, Any]]:
        """Returns a row for each piece of footage that has a result."""
        pairs = ((footage, self.results.get(footage.absolute())) for footage in self.footage)
        return [self._row(footage, result) for footage, result in pairs if result]

    def cut_into_scenes(self, rule: SceneRule) -> None:
        """A video that can't be cut stays whole, with its error as its result."""
        found = on_each_video(
            lambda file, threads: find_scenes(file, rule, threads),
            [footage.video for footage in self.footage],
            "Cutting",
        )
        whole, self.footage, self.is_timed = self.footage, [], True
        for footage in whole:
            if isinstance(scenes := found[footage.video], VideoError):
                self.results[footage.absolute()], scenes = {"error": str(scenes)}, []
            start, end = footage.span or WHOLE
            spans = [Span(max(a, start), min(b, end)) for a, b in scenes if a < end and start < b]
            self.footage += [Footage(footage.video, span) for span in spans] or [footage]

    def _row(self, footage: Footage, result: dict[str, Any]) -> dict[str, Any]:
        video, span = footage
        times = (
            {"start": span.start, "end": span.end if span.end < math.inf else None} if span else {}
        )
        if label := self.labels.get(video):
            result = {key: text.replace(str(video), label) for key, text in result.items()}
        return {"video": label or str(video)} | times | result


@contextmanager
def wanted_footage(videos: Video | Iterable[Video]) -> Iterator[Wanted]:
    """A folder stands for its videos. Bytes are in temporary files while the block runs."""
    several = (
        [videos] if isinstance(videos, str | os.PathLike | BucketPath | bytes | Segment) else videos
    )
    wanted = Wanted([], {})
    with ExitStack() as stack:
        for number, given in enumerate(several):
            video, span = (
                (given.video, _span(given)) if isinstance(given, Segment) else (given, None)
            )
            if isinstance(video, bytes):
                folder = stack.enter_context(tempfile.TemporaryDirectory(prefix="reelcap-"))
                (file := Path(folder, "video")).write_bytes(video)
                wanted.labels[file], video = f"<bytes {number}>", file
            elif not isinstance(video, str | os.PathLike | BucketPath):
                raise InputError(
                    f"videos[{number}] is of type {type(video).__name__}. "
                    "Give a path, a file's bytes, or a reelcap.Segment."
                )
            wanted.footage += [Footage(file, span) for file in expand_videos([video])]
            wanted.is_timed |= span is not None
        yield wanted


def scene_rule(changes: Tree, scenes: bool) -> SceneRule | None:
    """Returns how to cut, from the overrides under `scenes`, or None if nothing is to be cut."""
    if changes and not scenes:
        raise InputError("overrides: scenes.* means nothing without --scenes. Add that flag.")
    return validate(_Overrides, changes, "overrides").scenes if scenes else None


@dataclass(frozen=True)
class _Overrides(Settings):
    scenes: SceneRule = SceneRule()


def _span(segment: Segment) -> Span:
    if not 0 <= segment.start < segment.end:
        raise InputError(
            f"A segment runs from {segment.start} to {segment.end} s. "
            "Give a start of 0 or more, and an end after it."
        )
    return Span(float(segment.start), float(segment.end))
