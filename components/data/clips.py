"""The clip table that every kind of dataset is read into."""

import re
from dataclasses import dataclass
from pathlib import PurePath
from typing import NamedTuple
from unicodedata import normalize

from components.base.errors import InputError
from components.data.span import Footage, Span
from components.io.locations import Location

SPLITS = ("train", "val", "test")
_SPLIT_NAMES = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("val", "valid", "validate", "validation", "dev"), "val"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_ENDINGS = re.compile("(?<=.)(?:lists?|sets?|splits?|ids)$")
_FILLERS = {"public", "private", "set", "split", "videos", "video", "clips", "data", "part"}


class Reading(NamedTuple):
    """How one annotation file was read."""

    file: str
    known_as: str | None  # the published dataset whose form it has
    columns: dict[str, list[str]]  # by what they were used for
    ignored: list[str]
    is_cut: bool  # its times are in the videos that the clips were cut from, and go unused

    def without_times(self) -> "Reading":
        times = {
            r: c for r, c in self.columns.items() if r in ("start", "end", "duration", "times")
        }
        columns = {role: names for role, names in self.columns.items() if role not in times}
        ignored = [*self.ignored, *(name for names in times.values() for name in names)]
        return self._replace(columns=columns, ignored=ignored, is_cut=True)


# It is never changed, but a frozen one is slower to make.
@dataclass(slots=True, unsafe_hash=True)
class Clip:
    id: str
    video: Location | None  # None if the dataset lists the clip but lacks its file
    split: str
    captions: tuple[str, ...]
    alias: str | None = None
    origin: str | None = None
    span: Span | None = None
    table: Location | None = None  # the annotation file that lists it first, with links resolved
    prompts: tuple[str | None, ...] = ()  # that each caption answers, if the dataset has any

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
    readings: tuple[Reading, ...] = ()
    splits_from: str = ""
    warnings: tuple[str, ...] = ()  # those of the problems that no later step would report

    def split(self, name: str) -> list[Clip]:
        """Returns the clips of one of `SPLITS`, or all of them for "all"."""
        return [clip for clip in self.clips if clip.split == name or name == "all"]


def known_split(name: str) -> str | None:
    return _SPLIT_NAMES.get(name.strip().lower())


def split_named_in(stem: str) -> str | None:
    """Returns the split that a name such as `vatex_training_v1.0` or `captions_val2014` gives."""
    named = set(filter(None, map(known_split, _words(stem))))
    return named.pop() if len(named) == 1 else None


def split_in(name: str) -> str | None:
    """Returns the split of a name that says nothing else, as `val_1` and `public_test` do."""
    name = normalize("NFKC", name[:40])
    words = set(_words(name)) - _FILLERS if len(name) < 40 and name.isascii() else set()
    return known_split(words.pop()) if len(words) == 1 else None


def without_split_word(stem: str) -> str:
    return " ".join(word for word in _words(stem) if not known_split(word))


def parse_split(name: str, place: str) -> str:
    if split := split_in(name):
        return split
    raise InputError(f"{place}: the split is {name!r}. Write train, val or test.")


def _words(name: str) -> list[str]:
    words = re.findall("[a-z]+", name.lower().replace("publictect", "test"))  # LSMDC's spelling
    return [_ENDINGS.sub("", word) for word in words]


def bare_name(clip_id: str) -> str:
    """Drops the folder and extension, leaving what a clip's id and its video's path share."""
    name, mark, times = clip_id.partition("#t=")
    return PurePath(name).stem + mark + times
