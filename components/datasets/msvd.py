"""MSVD's `sents_{train,val,test}*.txt`, with `youtube_mapping.txt` beside them."""

import re
from collections.abc import Iterator

from components.datasets.table import Annotation, parse_split
from components.errors import InputError
from components.files import read_text
from components.locations import Location

SENTS_FILE = re.compile(r"sents_(train|val|test).*\.txt", re.IGNORECASE)
MAPPING_FILE = "youtube_mapping.txt"
_CLIP_ID = re.compile(r"vid\d+")


def read_msvd(path: Location) -> Iterator[Annotation]:
    named = SENTS_FILE.fullmatch(path.name)
    if not named:
        raise InputError(f"{path}: MSVD's files are named sents_train*.txt and so on. Rename it.")
    split = parse_split(named[1], str(path))
    youtube_names = _read_mapping(path.with_name(MAPPING_FILE))
    for place, clip, caption in _pairs(path):
        if not _CLIP_ID.fullmatch(clip):
            raise InputError(f"{place}: starts with {clip!r}. Write `vid123<TAB>caption`.")
        if "\t" in caption:
            raise InputError(f"{place}: has a third column. Write `vid123<TAB>caption`.")
        name = youtube_names.get(clip)  # the YouTube id, the start and the end
        yield Annotation(clip, caption, split, place, name, name and name.rsplit("_", 2)[0])


def _read_mapping(path: Location) -> dict[str, str]:
    names = {}
    for place, youtube_name, clip in _pairs(path) if path.exists() else ():
        if not _CLIP_ID.fullmatch(clip):
            raise InputError(f"{place}: expected a video's name and its id, as in `a_5_15 vid1`.")
        names[clip] = youtube_name
    return names


def _pairs(path: Location) -> Iterator[tuple[str, str, str]]:
    """The place, first word and rest of each line that isn't blank."""
    name = str(path)
    for number, line in enumerate(read_text(path).split("\n"), 1):
        if parts := line.strip().split(maxsplit=1):
            yield f"{name}, line {number}", parts[0], "".join(parts[1:])
