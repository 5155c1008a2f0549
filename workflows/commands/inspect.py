"""`reelcap inspect`: a dataset's counts and problems, before any compute."""

from typing import Any

from components.data.clips import SPLITS
from components.datasets.leaks import find_leaks
from components.io.locations import Location
from workflows.config.datasets import annotation_files, how_it_was_read, read_dataset


def inspect(source: Location) -> dict[str, Any]:
    dataset = read_dataset(source, announces=False)
    splits = {name: dataset.split(name) for name in SPLITS}
    return annotation_files(dataset) | {
        "summary": how_it_was_read(dataset),
        "readings": [reading._asdict() for reading in dataset.readings],
        "splits_from": dataset.splits_from,
        "clips": {name: len(clips) for name, clips in splits.items()},
        "videos": {name: sum(1 for c in clips if c.video) for name, clips in splits.items()},
        "captions": {name: sum(len(c.captions) for c in clips) for name, clips in splits.items()},
        "problems": [*find_leaks(dataset), *dataset.problems],
        "missing_clips": [clip.id for clip in dataset.clips if clip.video is None],
    }
