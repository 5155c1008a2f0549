"""Matching the names in annotations to video files."""

import os
from collections import defaultdict
from collections.abc import Container
from pathlib import Path

from components.base.errors import InputError, name_some
from components.io.locations import Location, location, real_path
from components.media.discover import path_tails, videos_under


class VideoIndex:
    """Finds a video by its path, or any tail of its path, with or without the extension."""

    def __init__(self, folder: Location) -> None:
        self._folder = real_path(folder)
        self._listed = videos_under(self._folder)
        self._by_tail: defaultdict[str, list[str]] = defaultdict(list)
        for path in self._listed:
            for stem, suffix in map(os.path.splitext, path_tails(path)):
                for tail in {stem, stem + suffix, stem + suffix.lower()}:
                    self._by_tail[tail].append(path)

    def find(self, name: str, place: str) -> Location | None:
        """Returns the file with its links resolved, so that one video has one identity."""
        if name.startswith(("s3://", "gs://")):
            return video if (video := location(name)).is_file() else None
        paths = self._by_tail.get(path_tails(name)[0], [])
        if name in self._listed:
            paths = [name]
        elif isinstance(self._folder, Path) and os.path.isfile(os.path.join(self._folder, name)):
            return real_path(self._folder / name)
        elif not paths:
            return None
        files = {real_path(self._listed[path]) for path in paths}
        if len(files) > 1:
            raise InputError(
                f"{place}: {name!r} could be {name_some(paths)} in {self._folder}. "
                "Give its whole path, or move the others."
            )
        return next((file for file in files if file.is_file()), None)

    def other_than(self, used: Container[Location | None]) -> list[str]:
        listed = self._listed.items()
        others = ((name, file) for name, file in listed if file not in used)
        return [name for name, file in others if real_path(file) not in used and file.exists()]
