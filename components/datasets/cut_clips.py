"""Telling times within a video from times in the source that it was already cut from."""

import math
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from components.base.errors import InputError, VideoError
from components.base.lazy import lazy_imports
from components.data.span import Span
from components.datasets.annotations import Annotations
from components.datasets.listed_videos import ListedVideos

with lazy_imports():
    from components.media.container import stated_length
    from components.media.guard import Guarded

_VIDEOS_OPENED = 8
_SLACK = 1.0  # seconds by which a cut may miss its times
_MOST_FETCHED_BYTES = 64 * 2**20


class Verdict(NamedTuple):
    are_cut: bool
    doubt: str | None = None


def judge_times(rows: Annotations, videos: ListedVideos) -> Verdict:
    """Compares the lengths of a few videos with their times: those whose times are latest."""
    spans: dict[int, set[Span | None]] = {video: set() for video in videos.files}
    for video, span in zip(videos.of_row, rows.spans, strict=True) if spans else ():
        if video in spans:
            spans[video].add(span)
    latest = {video: max(filter(None, own)) for video, own in spans.items() if any(own)}
    order = sorted(latest, key=latest.__getitem__, reverse=True)
    has_one_each = all(len(own) == 1 for own in spans.values())
    cut, whole, beyond, length_of = [], [], [], Guarded(stated_length) if order else None
    for video in order[:_VIDEOS_OPENED]:
        file, (start, end), length = videos.files[video], latest[video], None
        with suppress(VideoError, OSError):  # which is reported when it is decoded
            if length_of and (isinstance(file, Path) or file.stat().st_size < _MOST_FETCHED_BYTES):
                length = length_of(file)
        if not length:
            continue
        said = f"{rows.place(videos.first_rows[video])}: {file.name} is {length:.1f} s long"
        said += f", and its times are {start:g}-{end:g} s"
        fits_as_cut = math.isfinite(end) and abs(length - (end - start)) < min(
            abs(length - end), length / 2
        )
        if has_one_each and fits_as_cut and end > length + _SLACK:
            cut.append(said)
        elif start >= length:
            beyond.append(said)
        elif start > _SLACK and end <= length + _SLACK and not fits_as_cut:
            whole.append(said)
    remedy = "In a YAML for the dataset, say `cut: true` if the videos are the clips themselves"
    if cut and whole:
        raise InputError(
            f"{cut[0]}, as if it were cut already. But {whole[0]}. {remedy}, or else `cut: false`."
        )
    if beyond and not cut:
        return Verdict(False, f"{beyond[0]}. {remedy}, or give the `time_unit`.")
    return Verdict(bool(cut))
