"""Matching the names in annotations to video files."""

import os
from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from components.base.errors import InputError, name_some
from components.datasets.video_names import stem_of
from components.io.locations import Location, location, real_path
from components.media.discover import VIDEO_SUFFIXES, files_under, path_tails

_IN_A_BUCKET = ("s3://", "gs://")


class VideoIndex:
    """Finds a video by its path, or any tail of its path, with or without the extension."""

    def __init__(self, folder: Location) -> None:
        self.folder = real_path(folder)
        files = files_under(self.folder, VIDEO_SUFFIXES | {".txt"})
        self.texts = {name: file for name, file in files.items() if name.lower().endswith(".txt")}
        self.listed = {name: file for name, file in files.items() if name not in self.texts}
        self._by_tail: defaultdict[str, list[str]] = defaultdict(list)
        for path in self.listed:
            for stem, suffix in map(os.path.splitext, path_tails(path)):
                for tail in {stem, stem + suffix, stem + suffix.lower()}:
                    self._by_tail[tail].append(path)
        self.names: dict[Location, str] = {}  # of the files found so far, within the folder

    def has_stem(self, stem: str) -> bool:
        return path_tails(stem)[0] in self._by_tail

    def find(self, name: str, near: Iterable[Location] = ()) -> Location | None:
        """Returns the file with its links resolved, so that one video has one identity.

        The name may also start from one of the folders `near`.
        """
        if name.startswith(_IN_A_BUCKET):
            return video if (video := location(name)).is_file() else None
        paths = self._by_tail.get(path_tails(name)[0], [])
        if name in self.listed:
            paths = [name]
        elif isinstance(self.folder, Path) and os.path.isfile(os.path.join(self.folder, name)):
            return real_path(self.folder / name)
        files = {real_path(self.listed[path]): path for path in paths}
        if len(files) != 1:
            beside = [real_path(own) for folder in near if _is_file(own := folder / name)]
            if len(beside) == 1:
                return beside[0]
        if len(files) > 1:
            raise InputError(
                f"{name!r} could be {name_some(paths)} in {self.folder}. "
                "Give its whole path, or move the others."
            )
        self.names |= files
        return next((file for file in files if file.is_file()), None)

    def possible_stems(self, folders: Iterable[str], near: Iterable[Location]) -> set[str] | None:
        """Returns in lower case each stem that `find` could find in these folders, or None for any.

        It spares a look at the disk for each name of a dataset that is mostly not downloaded.
        """
        folders, roots = set(folders), {self.folder, *near}
        if any(folder.startswith(("s3:", "gs:")) for folder in folders):
            return None
        names = [*self.listed, *_names_in(roots, folders)]
        return {stem.lower() for name in names for stem in (stem_of(name), stem_of(stem_of(name)))}

    def other_than(self, used: Container[Location | None]) -> list[str]:
        listed = self.listed.items()
        others = ((name, file) for name, file in listed if file not in used)
        return [name for name, file in others if real_path(file) not in used and file.exists()]


def _is_file(path: Location) -> bool:
    return os.path.isfile(path) if isinstance(path, Path) else bool(path.suffix) and path.is_file()


def _names_in(roots: Iterable[Location], folders: set[str]) -> Iterator[str]:
    for root in (root for root in roots if isinstance(root, Path)):
        for folder in folders:
            with suppress(OSError, ValueError):
                yield from os.listdir(os.path.join(root, folder))
