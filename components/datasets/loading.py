"""From a dataset's annotations to its clip table."""

import gc
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import repeat

from components.base.errors import InputError, name_some
from components.data.clips import Clip, Dataset
from components.datasets.annotations import Annotations
from components.datasets.cut_clips import judge_times
from components.datasets.gathering import BY_FILE, Gathered, gather
from components.datasets.layout import find_layout
from components.datasets.listed_videos import ListedVideos, list_videos, numbered
from components.datasets.manifest import Layout
from components.datasets.split_sources import Found, by_id_lists, by_video_folders, in_two_splits
from components.datasets.splitting import seeded_split
from components.datasets.table import picked
from components.datasets.video_names import shortest_names
from components.io.locations import Location, real_path

_HASHED = "none of its own, so 80/10/10 by a hash of the videos' names"


def load_dataset(
    source: Location,
    is_output: Callable[[Location], bool] = lambda _: False,
    split_as_spelled: bool = False,
) -> Dataset:
    """Reads a dataset's annotations, and finds its videos.

    Files that `is_output` accepts are not taken for a folder's annotations. `split_as_spelled`
    gives the split of reelcap 0.4.0, which is the one that its models were trained on.
    """
    with _no_collection():
        return _load(source, find_layout(source, is_output), split_as_spelled)


@contextmanager
def _no_collection() -> Iterator[None]:
    """Python would search millions of new rows for cycles, again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()  # with the next line, this marks them as old without a search
        gc.unfreeze()
        if was_enabled:
            gc.enable()


def _load(source: Location, layout: Layout, as_first_release: bool) -> Dataset:
    if not (found := gather(layout, as_first_release)).rows:
        raise InputError(f"{source} holds no captions. Add at least one.")
    near = [] if layout.sidecars else list({real_path(p.parent) for p in layout.annotations})
    videos = list_videos(found.rows, layout.videos, near)
    every_file = set(videos.files.values())
    if layout.form.cut is None and any(found.rows.spans):
        _drop_times_of_sources(found, videos)
    doubled: Sequence[str] = ()
    if not as_first_release or layout.stated_splits:
        doubled = _split_by_video(found, layout, videos)
        if len(found.rows) < len(videos.of_row):
            videos = list_videos(found.rows, layout.videos, near)
    rows = found.rows
    spelled = picked(rows.videos, videos.first_rows)
    names = spelled if as_first_release else shortest_names(videos.stems, videos.paths)
    if not (has_splits := any(rows.splits)):
        rows.splits = picked(seeded_split(names), videos.of_row)  # a video's segments stay together
    clips, in_two = _clips(found, videos, names)
    problems = []
    if missing := [clip.id for clip in clips if clip.video is None]:
        problems.append(f"{len(missing)} of {len(clips)} videos are missing: {name_some(missing)}.")
    problems += found.problems
    if unused := layout.videos.other_than(every_file):
        problems.append(f"{len(unused)} videos have no caption: {name_some(unused)}.")
    return Dataset(
        source,
        tuple(layout.annotations),
        clips,
        has_splits,
        (*found.warnings, *problems),
        (*doubled, *in_two),
        layout.passed_over,
        tuple(found.readings),
        " and ".join(found.splits_from) if has_splits else _HASHED,
        tuple(found.warnings),
    )


def _drop_times_of_sources(found: Gathered, videos: ListedVideos) -> None:
    are_cut, doubt = judge_times(found.rows, videos)
    found.warnings += [doubt] if doubt else []
    if are_cut:
        found.rows.spans = [None] * len(found.rows)
        found.readings = [reading.without_times() for reading in found.readings]


def _split_by_video(found: Gathered, layout: Layout, videos: ListedVideos) -> Sequence[str]:
    """Applies the id lists or the videos' folders. Returns a line for each clip in two splits."""
    rows = found.rows
    if layout.stated_splits in ("hashed", "files") or set(found.splits_from).difference(BY_FILE):
        return ()
    listed = by_id_lists(layout.id_lists, rows, videos)
    if layout.stated_splits and not listed.splits:
        raise InputError(f"{listed.doubts[0]} Check its ids against those of the annotations.")
    if None not in rows.splits:
        return _contradictions(rows, videos, listed)
    chosen = listed
    if not listed.splits and not found.splits_from:
        chosen = by_video_folders(rows, videos, layout.videos)
    found.warnings += dict.fromkeys([*listed.doubts, *chosen.doubts])
    if not chosen.splits:
        return ()
    found.splits_from.append(chosen.source)
    by_row = picked(chosen.splits, videos.of_row)
    rows.splits = [own or other for own, other in zip(rows.splits, by_row, strict=True)]
    if None in rows.splits:
        unlisted = list(
            {n: None for n, own in zip(rows.videos, rows.splits, strict=True) if not own}
        )
        found.warnings.append(
            f"{len(unlisted)} videos are in no list of a split, and are left out: "
            f"{name_some(unlisted)}."
        )
        found.keep([row for row, split in enumerate(rows.splits) if split])
    return chosen.doubled


def _contradictions(rows: Annotations, videos: ListedVideos, listed: Found) -> list[str]:
    """Finds such as a clip of `train.csv` that `val_ids.txt` holds out."""
    return [
        in_two_splits(rows.videos[row], {"train": rows.place(row), split: listed.source})
        for row, split in zip(videos.first_rows, listed.splits, strict=False)
        if rows.splits[row] == "train" and split in ("val", "test")
    ]


def _clips(
    found: Gathered, videos: ListedVideos, names: list[str]
) -> tuple[tuple[Clip, ...], list[str]]:
    """With them comes a line for each that is listed in two splits."""
    rows, clip_of_row, first_rows = found.rows, videos.of_row, videos.first_rows
    if has_spans := any(rows.spans):
        clip_of_row, first_rows = numbered(list(zip(videos.of_row, rows.spans, strict=True)))

    def firsts[T](cells: Sequence[T]) -> Sequence[T]:
        return cells if len(first_rows) == len(rows) else picked(cells, first_rows)

    def grouped[T](cells: Sequence[T]) -> Iterator[tuple[T, ...]]:
        if len(first_rows) == len(rows):
            return zip(cells)
        groups: list[list[T]] = [[] for _ in first_rows]
        for clip, cell in zip(clip_of_row, cells, strict=True):
            groups[clip].append(cell)
        return map(tuple, groups)

    ids, spans, own_videos = firsts(rows.videos), firsts(rows.spans), firsts(videos.of_row)
    if has_spans:
        ids = [id_ + span.fragment() if span else id_ for id_, span in zip(ids, spans, strict=True)]
    splits, doubled = _splits_of_clips(rows, clip_of_row, first_rows, ids)
    origins: Sequence[str | None] = picked(names, own_videos)
    if any(rows.origins):
        origins = [own or name for own, name in zip(firsts(rows.origins), origins, strict=True)]
    clips = map(
        Clip,
        ids,
        map(videos.files.get, own_videos),
        splits,
        grouped(rows.captions),
        firsts(rows.aliases),
        origins,
        spans,
        firsts(found.tables),
        grouped(rows.prompts) if any(rows.prompts) else repeat(()),
    )
    return tuple(clips), doubled


def _splits_of_clips(
    rows: Annotations, clip_of_row: Sequence[int], first_rows: Sequence[int], ids: Sequence[str]
) -> tuple[list[str], list[str]]:
    splits = picked(rows.splits, first_rows)
    places: defaultdict[int, dict[str, str]] = defaultdict(dict)
    if picked(splits, clip_of_row) != rows.splits:
        unsure = {c for c, own in zip(clip_of_row, rows.splits, strict=True) if own != splits[c]}
        for row, (clip, split) in enumerate(zip(clip_of_row, rows.splits, strict=True)):
            if clip in unsure and split and split not in places[clip]:
                places[clip][split], splits[clip] = rows.place(row), splits[clip] or split
    if None in splits:
        row = first_rows[splits.index(None)]
        raise InputError(
            f"{rows.place(row)}: {rows.videos[row]} has no split, but other clips do. "
            "Give every clip one, or none."
        )
    doubled = [in_two_splits(ids[clip], own) for clip, own in places.items() if len(own) > 1]
    return list(filter(None, splits)), doubled
