"""Which frames each stream takes, gathered in one pass over a video's pictures."""

import bisect
import functools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from components.data.feature_set import Stream
from components.extractors.inputs import Inputs, Preprocess, step_count
from components.extractors.pictures import drawn_flow, flow_input
from components.keyframes.picking import PickedFrames, even_indices
from components.media.rendering import Picture


class Step(NamedTuple):
    frames: list[int]
    seconds: float


@dataclass(frozen=True)
class PictureReader:
    stream: Stream
    preprocess: Preprocess
    window: int | None = None  # the frames that a video network takes at once

    @property
    def takes_other_frames(self) -> bool:
        """It is true if it takes frames beside those that the set's rule picks."""
        return bool(self.window) or self.stream.kind == "flow" or self.stream.takes_even_frames

    @functools.cached_property
    def ignores_aspect(self) -> bool:
        """It is true if it squeezes a picture of any shape into one shape, as SigLIP does."""
        if self.stream.kind == "flow":
            return False
        ramp = np.tile(np.arange(0, 256, 2, dtype=np.uint8)[:, None], (128, 1, 3))
        square, wide = (self.preprocess(p).float() for p in (ramp, ramp.repeat(2, axis=1)))
        tolerance = 0.05 * float(square.max() - square.min())
        return square.shape == wide.shape and float((square - wide).abs().max()) < tolerance

    def steps(self, video: PickedFrames) -> list[Step]:
        if self.window and self.stream.keyframes:
            return _keyframe_windows(video, self.window, self.stream.option("count"))
        if self.window:
            return _windows(video.seconds, self.window, self.stream)
        if self.stream.takes_even_frames:
            frames = even_indices(len(video.seconds), self.stream.option("count"))
            return [Step([frame], video.seconds[frame]) for frame in frames]
        moments = video.selection.moments
        if self.stream.kind == "descriptions":
            count = min(self.stream.option("count"), len(moments))
            moments = [moments[place] for place in even_indices(len(moments), count)]
        return [Step([moment.frame], moment.seconds) for moment in moments]


class Gathering:
    """One stream of one video. It is offered pictures in turn, and keeps only what it needs."""

    def __init__(self, reader: PictureReader, video: PickedFrames) -> None:
        self._reader, self._seconds, self._steps = reader, video.seconds, reader.steps(video)
        self._is_flow = reader.stream.kind == "flow"
        self._kept: dict[int, NDArray[Any]] = {}
        frames = [frame for step in self._steps for frame in step.frames]
        self.wanted = {n for f in frames for n in (self._pair(f) if self._is_flow else [f])}

    def take(self, frame: int, picture: Picture) -> None:
        self._kept[frame] = (
            flow_input(picture) if self._is_flow else self._reader.preprocess(picture).numpy()
        )

    def inputs(self) -> Inputs:
        frames = [frame for step in self._steps for frame in step.frames]
        ready = {frame: self._flow(frame) for frame in set(frames)} if self._is_flow else self._kept
        values = np.stack([ready[frame] for frame in frames])
        if self._reader.window:
            values = values.reshape(len(self._steps), self._reader.window, *values.shape[1:])
        return Inputs(values, [step.seconds for step in self._steps])

    def _pair(self, frame: int) -> tuple[int, int]:
        """With the next frame; the last, with the one before."""
        after = min(frame + 1, len(self._seconds) - 1)
        return max(after - 1, 0), after

    def _flow(self, frame: int) -> NDArray[Any]:
        before, after = self._pair(frame)
        gap = self._seconds[after] - self._seconds[before]
        drawn = drawn_flow(self._kept[before], self._kept[after], gap)
        return self._reader.preprocess(drawn).numpy()


def _keyframe_windows(video: PickedFrames, frames: int, most: int) -> list[Step]:
    """The picked frames in order, repeated or thinned evenly so that they fill whole windows."""
    moments = video.selection.moments
    places = frames * min(most, math.ceil(len(moments) / frames))
    line = [moments[place] for place in even_indices(len(moments), places)]
    windows = (line[start : start + frames] for start in range(0, places, frames))
    return [
        Step([m.frame for m in part], (part[0].seconds + part[-1].seconds) / 2) for part in windows
    ]


def _windows(seconds: Sequence[float], frames: int, stream: Stream) -> list[Step]:
    """Equal parts of the video, each with the frames that show at evenly spaced times."""
    duration = seconds[-1] * len(seconds) / max(1, len(seconds) - 1)
    count = step_count(duration, stream.option("seconds"), stream.option("count"))
    # In a long video, a window is the middle of its part: frames far apart would show no motion.
    length, steps = min(duration / count, 2 * stream.option("seconds")), []
    for part in range(count):
        middle = duration * (part + 0.5) / count
        times = (middle + length * ((place + 0.5) / frames - 0.5) for place in range(frames))
        steps.append(Step([bisect.bisect_right(seconds, time) - 1 for time in times], middle))
    return steps
