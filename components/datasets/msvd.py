"""MSVD's text files, and its standard split."""

import functools
import re
from collections.abc import Iterator

from components.base.errors import InputError
from components.data.clips import Annotation, parse_split
from components.datasets.records import numbered_lines
from components.io.locations import Location

SENTS_FILE = re.compile(r"sents_(train|val|test).*\.txt", re.IGNORECASE)
MAPPING_FILE = "youtube_mapping.txt"
_CLIP_ID = re.compile(r"vid\d+")
_YOUTUBE_NAME = re.compile(r"[\w-]{11}_\d+_\d+")
# The standard split takes the 1,970 clips in the order of their names: 1,200, 100 and 670.
_FIRST_VAL, _FIRST_TEST = "bQJQGoJF7_k_162_169", "eyhzdC936uk_15_27"


class StandardSplit:
    """For the files that name clips by their YouTube id, start and end, and give no split."""

    def __init__(self, path: Location) -> None:
        self._mapping = path.with_name(MAPPING_FILE)

    def annotated(self, name: str, caption: str, place: str) -> Iterator[Annotation]:
        """Yields nothing for a clip that the mapping leaves out: the corpus also has lost
        videos.
        """
        if not _YOUTUBE_NAME.fullmatch(name):
            raise InputError(
                f"{place}: {name!r} is no MSVD clip, such as -4wsuPCjDBc_5_15. Correct it."
            )
        if name in self._ids or not self._ids:
            split = "train" if name < _FIRST_VAL else "val" if name < _FIRST_TEST else "test"
            yield Annotation(name, caption, split, place, self._ids.get(name), name[:11])

    @functools.cached_property
    def _ids(self) -> dict[str, str]:
        return {name: id_ for id_, name in _read_mapping(self._mapping).items()}


def is_msvd_text(name: str) -> bool:
    return bool(SENTS_FILE.fullmatch(name)) or name.lower().startswith("allvideodescriptions")


def read_msvd(path: Location) -> Iterator[Annotation]:
    named = SENTS_FILE.fullmatch(path.name)
    if not named:  # AllVideoDescriptions.txt
        standard = StandardSplit(path)
        for place, name, caption in _pairs(path):
            yield from () if name.startswith("#") else standard.annotated(name, caption, place)
        return
    split = parse_split(named[1], str(path))
    youtube_names = _read_mapping(path.with_name(MAPPING_FILE))
    for place, clip, caption in _pairs(path):
        if not _CLIP_ID.fullmatch(clip):
            raise InputError(f"{place}: starts with {clip!r}. Write `vid123<TAB>caption`.")
        if "\t" in caption:
            raise InputError(f"{place}: has a third column. Write `vid123<TAB>caption`.")
        alias = youtube_names.get(clip)  # the YouTube id, the start and the end
        yield Annotation(clip, caption, split, place, alias, alias and alias.rsplit("_", 2)[0])


def _read_mapping(path: Location) -> dict[str, str]:
    names = {}
    for place, youtube_name, clip in _pairs(path) if path.exists() else ():
        if not _CLIP_ID.fullmatch(clip):
            raise InputError(f"{place}: expected a video's name and its id, as in `a_5_15 vid1`.")
        names[clip] = youtube_name
    return names


def _pairs(path: Location) -> Iterator[tuple[str, str, str]]:
    """The place, first word and rest of each line that isn't blank."""
    for place, line in numbered_lines(path):
        first, *rest = line.strip().split(maxsplit=1)
        yield place, first, "".join(rest)
