"""Captions that lie in a `.txt` file for each video."""

import os
from collections import Counter

from components.datasets.table import Table
from components.datasets.videos import VideoIndex
from components.io.files import read_text
from components.io.locations import Location


def find_sidecars(videos: VideoIndex) -> dict[str, Location]:
    """Returns by its video's name each `NAME.txt` beside one, or else in a folder of its own."""
    texts = {name[: -len(".txt")]: file for name, file in videos.texts.items()}
    beside = {
        video: file
        for video in (videos.listed if texts else ())
        if (file := texts.get(os.path.splitext(video)[0]) or texts.get(video))
    }
    if beside or not texts:
        return beside
    stems = {video: os.path.splitext(os.path.basename(video))[0] for video in videos.listed}
    by_stem = {os.path.basename(name): file for name, file in texts.items()}
    uses = Counter([*stems.values(), *map(os.path.basename, texts)])
    return {video: by_stem[s] for video, s in stems.items() if s in by_stem and uses[s] == 2}


def read_sidecars(folder: Location, sidecars: dict[str, Location]) -> Table:
    """The whole of each file is one caption."""
    columns = {"video": list(sidecars), "text": list(map(read_text, sidecars.values()))}
    return Table(str(folder), columns, [file.name for file in sidecars.values()], "{}")
