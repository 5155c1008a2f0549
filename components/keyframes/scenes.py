"""Cutting a long video into scenes."""

import bisect
import itertools
import math
from collections import deque
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from components.data.scene_rule import SceneRule
from components.data.span import Span
from components.media.decode import Findings, Frame, decode_frames

_WIDTH, _HEIGHT = 64, 36
_LEAST_CHANGE = 10.0  # the mean difference of two thumbnails, of 255
_TIMES_THE_MOTION, _FRAMES_AROUND = 2.0, 6


def find_scenes(video: Path, rule: SceneRule, threads: int = 1) -> list[Span]:
    """Spans that cover the video."""
    findings = Findings()
    cuts = _cuts(decode_frames(video, threads, None, findings))
    return spans_between(cuts, findings.seconds, rule)


def spans_between(cuts: Iterable[float], seconds: float, rule: SceneRule) -> list[Span]:
    """Takes the clearest cuts first, since of two that are too close the first is kept."""
    edges = [0.0, seconds]
    for cut in cuts:
        at = bisect.bisect(edges, cut, 1, len(edges) - 1)
        if min(cut - edges[at - 1], edges[at] - cut) >= rule.shortest_seconds - 1e-6:
            edges.insert(at, cut)
    times = [
        round(float(time), 3)
        for start, end in itertools.pairwise(edges)
        for time in np.linspace(start, end, 1 + math.ceil((end - start) / rule.longest_seconds))[1:]
    ]
    return [Span(*pair) for pair in itertools.pairwise([0.0, *times])]


def _cuts(frames: Iterable[Frame]) -> list[float]:
    """Where the picture changes at once, for good, and far more than it does just around."""
    recent: deque[np.ndarray] = deque(maxlen=2)
    times, steps, strides = [], [], []
    for frame in frames:
        small = frame.renderer.small(frame.raw, _WIDTH, _HEIGHT, "rgb24").astype(np.int16)
        gaps = [np.abs(small - earlier).mean() for earlier in recent] or [0.0]
        times.append(frame.seconds)
        steps.append(gaps[-1])
        strides.append(gaps[0])
        recent.append(small)
    # After a flash, the next frame is like the one before it again.
    change = np.minimum.reduce([steps, strides, [*strides[1:], math.inf]])
    around = sliding_window_view(np.pad(steps, _FRAMES_AROUND), 2 * _FRAMES_AROUND + 1)
    # The third largest, since this change and another cut may be among them.
    motion = np.partition(around, -3)[:, -3]
    found = np.flatnonzero((change > _LEAST_CHANGE) & (change > _TIMES_THE_MOTION * motion))
    return [times[at] for at in sorted(found, key=lambda at: motion[at] - change[at])]
