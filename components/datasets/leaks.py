"""Footage that is in two splits, and would so be scored after it was trained on."""

import itertools
from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import suppress

from components.data.clips import Clip, Dataset
from components.data.span import WHOLE
from components.io.files import checksum_of_ends, sha256_of
from components.io.locations import Location


def find_leaks(dataset: Dataset) -> list[str]:
    """Finds clips in two splits, overlapping segments, and identical files under two names."""
    groups = [[clip for clip in dataset.clips if clip.video]]
    # Each test costs more than the one before, and is left for fewer files.
    for mark in (lambda video: video.stat().st_size, checksum_of_ends):
        groups = list(_alike(groups, mark))
    one_file = [group for group in groups if len({clip.video for clip in group}) == 1]
    copies = _alike(
        (group for group in groups if len({clip.video for clip in group}) > 1), sha256_of
    )
    return [
        *dataset.doubled,
        *(leak for group in (*one_file, *copies) for leak in _overlaps(group)),
    ]


def _alike(
    groups: Iterable[list[Clip]], mark: Callable[[Location], Hashable]
) -> Iterator[list[Clip]]:
    """Each group divided by its files' marks: the parts that span several splits."""
    for group in groups:
        marks: dict[Location, Hashable] = {}
        parts = defaultdict(list)
        for clip in group:
            assert clip.video
            with suppress(OSError):  # it is reported when it is decoded
                if clip.video not in marks:
                    marks[clip.video] = mark(clip.video)
                parts[marks[clip.video]].append(clip)
        parts.pop(0, None)  # an empty file is no footage
        yield from (part for part in parts.values() if len({clip.split for clip in part}) > 1)


def _overlaps(clips: list[Clip]) -> Iterator[str]:
    longest: dict[str, Clip] = {}  # of each split: the clip so far that ends last
    for clip in sorted(clips, key=lambda clip: clip.span or WHOLE):
        start, end = clip.span or WHOLE
        earlier = (listed for listed in longest.values() if listed.split != clip.split)
        for other in itertools.islice((o for o in earlier if (o.span or WHOLE).end > start), 1):
            how = "overlap" if other.video == clip.video else "are the same file"
            both = f"{other.id} ({other.split}) and {clip.id} ({clip.split})"
            yield f"{both} {how}. Keep it in one split."
        if clip.split not in longest or (longest[clip.split].span or WHOLE).end < end:
            longest[clip.split] = clip
