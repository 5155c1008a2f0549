"""The clip table that every kind of dataset is read into."""

import re
from dataclasses import dataclass
from pathlib import PurePath
from typing import NamedTuple

from components.base.errors import InputError
from components.data.span import Footage, Span
from components.io.locations import Location

SPLITS = ("train", "val", "test")
_SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validate", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}


class Annotation(NamedTuple):
    """One caption, as a reader found it."""

    clip: str
    caption: str
    split: str | None
    place: str  # the file, and the line or entry
    alias: str | None = None  # another name that the clip's video may have
    origin: str | None = None  # the longer video that it was cut from
    span: Span | None = None  # of the video, if the clip is a part of it


@dataclass(frozen=True, slots=True)
class Clip:
    id: str
    video: Location | None  # None if the dataset lists the clip but lacks its file
    split: str
    captions: tuple[str, ...]
    alias: str | None = None
    origin: str | None = None
    span: Span | None = None
    table: Location | None = None  # the annotation file that lists it first, with links resolved

    @property
    def footage(self) -> Footage | None:
        return None if self.video is None else Footage(self.video, self.span)


@dataclass(frozen=True)
class Dataset:
    source: Location  # as the user named it
    files: tuple[Location, ...]  # the annotations that were read
    clips: tuple[Clip, ...]
    has_splits: bool  # of its own, rather than the seeded ones
    problems: tuple[str, ...]
    doubled: tuple[str, ...]  # a message for each clip that is listed in two splits
    passed_over: tuple[Location, ...] = ()  # files beside the annotations, of a model's captions

    def split(self, name: str) -> list[Clip]:
        """Returns the clips of one of `SPLITS`, or all of them for "all"."""
        return [clip for clip in self.clips if name in (clip.split, "all")]


def known_split(name: str) -> str | None:
    return _SPLIT_NAMES.get(name.strip().lower())


def split_named_in(stem: str) -> str | None:
    """Returns the split that a name such as `vatex_training_v1.0` or `captions_val2014` gives."""
    words = re.findall("[a-z]+", stem.lower().replace("publictect", "test"))  # LSMDC's spelling
    named = set(filter(None, map(known_split, words)))
    return named.pop() if len(named) == 1 else None


def parse_split(name: str, place: str) -> str:
    if split := known_split(name):
        return split
    raise InputError(f"{place}: the split is {name!r}. Write train, val or test.")


def bare_name(clip_id: str) -> str:
    """Drops the folder and extension, leaving what a clip's id and its video's path share."""
    name, mark, times = clip_id.partition("#t=")
    return PurePath(name).stem + mark + times
