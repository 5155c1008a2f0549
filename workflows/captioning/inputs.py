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
from components.data.scene_rule import SceneRule
from components.data.span import WHOLE, Footage, Span
from components.io.locations import BucketPath, Location
from components.media.discover import expand_videos
from workflows.features.scenes import scenes_of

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
    joins: bool = False  # whether neighbouring scenes with the same caption share a row

    def without_results(self) -> list[Footage]:
        """Returns what is left to caption, by absolute path."""
        return [f for f in map(Footage.absolute, self.footage) if f not in self.results]

    def rows(self) -> list[dict[str, Any]]:
        """Returns a row for each piece of footage that has a result."""
        pairs = ((footage, self.results.get(footage.absolute())) for footage in self.footage)
        rows = [self._row(footage, result) for footage, result in pairs if result]
        return _joined(rows) if self.joins else rows

    def cut_into_scenes(self, rule: SceneRule, remembers: bool = False) -> None:
        """A video that can't be cut stays whole, with its error as its result."""
        found = scenes_of((footage.video for footage in self.footage), rule, remembers)
        self.joins = rule.join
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
            problems = result.keys() & {"error", "warning"}
            result = result | {key: result[key].replace(str(video), label) for key in problems}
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


def _joined(rows: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """A joined row has the lowest `match` of its scenes, and otherwise what the first has."""
    joined: list[dict[str, Any]] = []
    for row in rows:
        last = joined[-1] if joined else {}
        goes_on = last.get("video") == row["video"] and last.get("end") == row.get("start", -1)
        if goes_on and "caption" in row and last.get("caption") == row["caption"]:
            lowest = (
                {"match": min(r["match"] for r in (last, row))}
                if "match" in row.keys() & last
                else {}
            )
            joined[-1] = row | last | {"end": row["end"]} | lowest
        else:
            joined.append(row)
    return joined


def _span(segment: Segment) -> Span:
    if not 0 <= segment.start < segment.end:
        raise InputError(
            f"A segment runs from {segment.start} to {segment.end} s. "
            "Give a start of 0 or more, and an end after it."
        )
    return Span(float(segment.start), float(segment.end))
