"""The MS-SSIM keyframe rule: keep a frame once it stops resembling the last one kept."""

import bisect
import itertools
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from components.data.frame_rule import FrameRule
from components.keyframes.ms_ssim import HEIGHT, WIDTH, Luma, Reference
from components.media.decode import Frame

# The threshold needs all scores before the walk, so a long video goes window by window.
WINDOW_FRAMES = 1800
# In a still clip every score is near 1, and codec noise alone would cross the threshold.
_HIGHEST_THRESHOLD = 0.98
_FLAT_CONTRAST, _BLACK, _WHITE = 3.0, 24.0, 232.0
_FADE_STEP_SECONDS, _FADE_GROWTH = 0.25, 1.05


class Moment(NamedTuple):
    frame: int
    seconds: float


class _Sample(NamedTuple):
    moment: Moment
    luma: Luma


@dataclass
class Selection:
    moments: list[Moment]
    # (seconds, score against the window's first frame, the window's threshold)
    curve: list[tuple[float, float, float]] = field(default_factory=list)


def select_keyframes(frames: Iterable[Frame], rule: FrameRule) -> Selection:
    samples = _sampled(frames, rule.scores_per_second)
    selection = Selection([])
    kept: list[_Sample] = []
    last: _Sample | None = None
    seen: list[Moment] = []
    usable: list[Moment] = []
    while window := list(itertools.islice(samples, WINDOW_FRAMES)):
        seen += [sample.moment for sample in window]
        window = [sample for sample in window if not _is_blank(sample.luma)]
        if last is None:
            window = window[_fade_in_length(window) :]
        if window:
            usable += [sample.moment for sample in window]
            found = _walk(window, last, rule.k, selection)
            last = found[-1] if found else last
            kept = _thinned(kept + found, rule.count)
    moments = [sample.moment for sample in kept] or [seen[len(seen) // 2]]
    selection.moments = _filled(moments, usable or seen, min(rule.least, rule.count))
    return selection


def _sampled(frames: Iterable[Frame], per_second: float) -> Iterator[_Sample]:
    last_slot = -1
    for frame in frames:
        # The offset absorbs timestamps that a container rounded to the millisecond.
        slot = int(frame.seconds * per_second + 0.25)
        if slot > last_slot:
            last_slot = slot
            yield _Sample(Moment(frame.index, frame.seconds), frame.luma(WIDTH, HEIGHT))


def _contrast(luma: Luma) -> float:
    return float(luma.std())


def _is_blank(luma: Luma) -> bool:
    """Flat black or white, which says nothing about the clip and resembles nothing in it."""
    if _BLACK <= luma[HEIGHT // 2, WIDTH // 2] <= _WHITE:
        return False
    return _contrast(luma[::2, ::2]) < _FLAT_CONTRAST


def _fade_in_length(window: Sequence[_Sample]) -> int:
    """How many frames pass while the contrast climbs from under half of where it settles."""
    seconds = [sample.moment.seconds for sample in window]
    at = 0
    while at < len(window):
        ahead = bisect.bisect_left(seconds, seconds[at] + _FADE_STEP_SECONDS)
        if ahead == len(window):
            break
        if _contrast(window[ahead].luma) <= _FADE_GROWTH * _contrast(window[at].luma):
            break
        at = ahead
    return at if at and _contrast(window[0].luma) < _contrast(window[at].luma) / 2 else 0


def _walk(
    window: Sequence[_Sample], last: _Sample | None, k: float, selection: Selection
) -> list[_Sample]:
    """The window's keyframes, given the last one before it. Extends the selection's curve."""
    reference = Reference(window[0].luma)
    scores = [1.0] + [reference.similarity(sample.luma) for sample in window[1:]]
    others = np.array(scores[1:] or scores)
    threshold = min(float(others.mean() + k * others.std()), _HIGHEST_THRESHOLD)
    selection.curve += [
        (sample.moment.seconds, score, threshold)
        for sample, score in zip(window, scores, strict=True)
    ]
    found = []
    if last is None:
        last = window[0]
        found.append(last)
    else:
        reference.become(last.luma)
    for sample, against_first in zip(window, scores, strict=True):
        if last is window[0]:
            is_alike = against_first >= threshold
        else:
            is_alike = reference.resembles(sample.luma, threshold)
        if not is_alike:
            last = sample
            found.append(sample)
            reference.become(sample.luma)
    return found


def _thinned(kept: list[_Sample], most: int) -> list[_Sample]:
    """Drops the frame that is most like the one before it, until `most` are left."""
    if len(kept) <= most:
        return kept
    reference = Reference(kept[0].luma)

    def likeness(at: int) -> float:
        reference.become(kept[at].luma)
        return reference.similarity(kept[at + 1].luma)

    pairs = [likeness(at) for at in range(len(kept) - 1)]
    while len(kept) > most:
        at = pairs.index(max(pairs))
        del kept[at + 1], pairs[at]
        if at < len(pairs):
            pairs[at] = likeness(at)
    return kept


def _filled(moments: list[Moment], candidates: list[Moment], least: int) -> list[Moment]:
    """Adds frames in the middle of the longest gaps, until there are `least`."""
    places = [bisect.bisect_left(candidates, moment) for moment in moments]
    while len(places) < min(least, len(candidates)):
        gaps = itertools.pairwise([-1, *places, len(candidates)])
        before, after = max(gaps, key=lambda gap: gap[1] - gap[0])
        bisect.insort(places, (before + after) // 2)
    return [candidates[place] for place in places]
