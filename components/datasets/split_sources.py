"""Where a dataset's splits come from, when its rows don't give them."""

import posixpath
from collections import defaultdict
from typing import NamedTuple

from components.base.errors import InputError, name_some
from components.data.clips import split_in, split_named_in
from components.datasets.annotations import Annotations
from components.datasets.id_lists import read_id_list
from components.datasets.listed_videos import ListedVideos
from components.datasets.manifest import SplitsByFile
from components.datasets.table import picked
from components.datasets.video_names import plain_path, stem_of
from components.datasets.videos import VideoIndex

HASHED_REMEDY = "write `splits: hashed` in a YAML for the dataset"


class Found(NamedTuple):
    splits: list[str | None]  # of each video; empty if this source gives none
    source: str = ""
    doubts: tuple[str, ...] = ()
    doubled: tuple[str, ...] = ()


def by_id_lists(lists: SplitsByFile, rows: Annotations, videos: ListedVideos) -> Found:
    """A video that no list names has None, unless no list is of training clips: then it is one."""
    if not lists:
        return Found([])
    by_name, by_stem = defaultdict[str, list[int]](list), defaultdict[str, list[int]](list)
    for video, row in enumerate(videos.first_rows):
        for name in filter(None, (rows.videos[row], rows.aliases[row])):
            by_name[plain_path(name)].append(video)
            by_stem[stem_of(name)].append(video)
    places: defaultdict[int, dict[str, str]] = defaultdict(dict)
    used, unused = list[str](), list[str]()
    for path, given in lists.items():
        matches = 0
        for id_, split in read_id_list(path, given):
            name = plain_path(id_.replace("\\", "/"))
            for video in by_name.get(name) or by_stem.get(name) or by_name.get(stem_of(name)) or ():
                places[video].setdefault(split, path.name)
                matches += 1
        (used if matches else unused).append(path.name)
    doubts = (f"{name_some(unused)} looks like a list of a split's clips, but names none of them.",)
    if not used:
        return Found([], doubts=doubts)
    rest = None if any("train" in own for own in places.values()) else "train"
    splits = [next(iter(places.get(video, ())), rest) for video in range(len(videos))]
    doubled = tuple(
        in_two_splits(rows.videos[videos.first_rows[video]], own)
        for video, own in places.items()
        if len(own) > 1
    )
    source = name_some(used) + (", with the other clips for training" if rest else "")
    return Found(splits, source, doubts if unused else (), doubled)


def by_video_folders(rows: Annotations, videos: ListedVideos, index: VideoIndex) -> Found:
    names = picked(rows.videos, videos.first_rows)
    for video, file in videos.files.items():
        names[video] = index.names.get(file, names[video])
    folders = [name[: name.rfind("/") + 1] for name in names]
    distinct = set(folders)
    # What a whole path has above the dataset says nothing of its splits.
    outside = [folder for folder in distinct if folder.startswith("/") or "://" in folder]
    above = posixpath.commonprefix(outside).rpartition("/")[0]
    parts = {folder: folder.removeprefix(above).split("/") for folder in distinct}
    named = {f: next(filter(split_named_in, own), None) for f, own in parts.items()}
    splits = {folder: name and split_named_in(name) for folder, name in named.items()}
    if not (found := set(splits.values()) - {None}):
        return Found([])
    if None not in splits.values() and (
        len(found) > 1 or all(split_in(str(n)) for n in named.values())
    ):
        return Found(list(map(splits.__getitem__, folders)), "the videos' folders")
    example = min(filter(None, named.values()))
    if len(found) == 1:  # such as a folder of trains beside one of cars
        doubt = f"The folder {example} looks like a split, but no other does, so it is none."
        return Found([], doubts=(doubt,) if split_in(example) else ())
    video = next(video for video, folder in enumerate(folders) if not splits[folder])
    raise InputError(
        f"{rows.place(videos.first_rows[video])}: {names[video]} is in no folder of a split, but "
        f"other videos are, such as {example}. Move it into one, or {HASHED_REMEDY}."
    )


def in_two_splits(clip: str, places: dict[str, str]) -> str:
    listed = " and ".join(f"{split} ({place})" for split, place in places.items())
    return f"{clip} is in {listed}. Keep it in one split."
