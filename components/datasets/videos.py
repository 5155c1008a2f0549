"""Matching the names in annotations to video files."""

import os
from collections import defaultdict
from pathlib import Path

from components.errors import InputError, name_some
from components.media.discover import path_tails, videos_under


class VideoIndex:
    """Finds a video by its path, or any tail of its path, with or without the extension."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._by_tail: defaultdict[str, list[str]] = defaultdict(list)
        for path in videos_under(folder):
            for stem, suffix in map(os.path.splitext, path_tails(path)):
                for tail in {stem, stem + suffix, stem + suffix.lower()}:
                    self._by_tail[tail].append(path)

    def find(self, name: str, place: str) -> Path | None:
        """The file with its links resolved, so that one video has one identity."""
        paths = self._by_tail.get(path_tails(name)[0], [])
        if os.path.isfile(os.path.join(self._folder, name)):
            paths = [name]
        files = {os.path.realpath(os.path.join(self._folder, path)) for path in paths}
        if len(files) > 1:
            raise InputError(
                f"{place}: {name!r} could be {name_some(paths)} in {self._folder}. "
                "Give its whole path, or move the others."
            )
        return next((Path(file) for file in files if os.path.isfile(file)), None)
