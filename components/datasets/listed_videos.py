"""The distinct videos that a dataset's rows name, and their files."""

from collections.abc import Sequence
from itertools import compress, count
from typing import NamedTuple

from components.base.errors import InputError
from components.datasets.annotations import Annotations
from components.datasets.table import picked
from components.datasets.video_names import plain_paths, stem_of
from components.datasets.videos import VideoIndex
from components.io.locations import Location

_FIRST_LOOK = 1000  # a repeat among so many keys spares making a set of all


class ListedVideos(NamedTuple):
    """Each is known by its number. Two spellings of one video have the same."""

    of_row: Sequence[int]
    first_rows: Sequence[int]
    paths: list[str]  # of its file, or else its name in plain form
    stems: list[str]
    files: dict[int, Location]  # of those that are there

    def __len__(self) -> int:
        return len(self.paths)


def numbered(keys: Sequence[object]) -> tuple[Sequence[int], Sequence[int]]:
    """Numbers the distinct keys. Returns the number at each place, and where each first occurs."""
    if len(set(keys[:_FIRST_LOOK])) == len(keys[:_FIRST_LOOK]) and len(set(keys)) == len(keys):
        return range(len(keys)), range(len(keys))
    firsts: dict[object, int] = {}
    first_places = list(map(firsts.setdefault, keys, count()))
    return picked(dict(zip(firsts.values(), count())), first_places), list(firsts.values())


def list_videos(rows: Annotations, index: VideoIndex, near: Sequence[Location]) -> ListedVideos:
    name_of_row, first_rows = numbered(rows.videos)
    paths = plain_paths(picked(rows.videos, first_rows))
    stems = [path.rpartition("/")[2] for path in paths]
    folders = set(map(str.removesuffix, paths, stems))
    possible = index.possible_stems(folders, near)
    aliases, files = picked(rows.aliases, first_rows), dict[int, Location]()
    likely = set(range(len(paths))) if possible is None else set[int]()
    if possible:
        likely.update(compress(count(), map(possible.__contains__, map(str.lower, stems))))
        if any(aliases):
            likely.update(
                n for n, own in enumerate(aliases) if own and stem_of(own).lower() in possible
            )
    for number in sorted(likely):
        row, alias = first_rows[number], aliases[number]
        try:
            file = index.find(rows.videos[row], near) or (alias and index.find(alias, near))
        except InputError as error:
            raise InputError(f"{rows.place(row)}: {error}") from None
        if file:
            files[number], paths[number] = file, str(file)
    video_of_name, first_names = numbered(paths)
    if len(first_names) == len(paths):
        return ListedVideos(name_of_row, first_rows, paths, stems, files)
    return ListedVideos(
        picked(video_of_name, name_of_row),
        picked(first_rows, first_names),
        picked(paths, first_names),
        picked(stems, first_names),
        {video_of_name[number]: file for number, file in files.items()},
    )
