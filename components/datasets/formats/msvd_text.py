"""MSVD's text files, in which each line is a clip's name and a caption."""

import re
from collections.abc import Iterator

from components.base.errors import InputError
from components.datasets.table import Table
from components.io.files import numbered_lines
from components.io.locations import Location

SENTS_FILE = re.compile(r"sents_(train|val|test).*\.txt", re.IGNORECASE)
MAPPING_FILE = "youtube_mapping.txt"
YOUTUBE_NAME = re.compile(r"[\w-]{11}_\d+_\d+")
_CLIP_ID = re.compile(r"vid\d+")


def is_msvd_text(name: str) -> bool:
    return bool(SENTS_FILE.fullmatch(name)) or name.lower().startswith("allvideodescriptions")


def starts_as_msvd(path: Location) -> bool:
    """Returns whether it is `AllVideoDescriptions.txt` under another name."""
    first = next((name for _, name, _ in _pairs(path) if not name.startswith("#")), "")
    return bool(YOUTUBE_NAME.fullmatch(first))


def read_msvd_text(path: Location) -> Table:
    rows = [row for row in _pairs(path) if not row[1].startswith("#")]
    numbers, clips, captions = zip(*rows, strict=True) if rows else ((), (), ())
    if not SENTS_FILE.fullmatch(path.name):
        return Table(str(path), {"clip": clips, "caption": captions}, numbers)
    for number, clip, caption in rows:
        if not _CLIP_ID.fullmatch(clip) or "\t" in caption:
            fault = "has a third column" if _CLIP_ID.fullmatch(clip) else f"starts with {clip!r}"
            raise InputError(f"{path}, line {number}: {fault}. Write `vid123<TAB>caption`.")
    # Each is the YouTube id, the start and the end.
    names = list(map(youtube_names(path).get, clips))
    sources = [name and name.rsplit("_", 2)[0] for name in names]
    columns = {"clip": clips, "caption": captions, MAPPING_FILE: names, "YouTube id": sources}
    return Table(str(path), columns, numbers, roles={"alias": MAPPING_FILE, "origin": "YouTube id"})


def youtube_names(annotations: Location) -> dict[str, str]:
    """Returns them by `vid1` and so on, from the mapping beside the annotations if there is one."""
    path, names = annotations.with_name(MAPPING_FILE), {}
    for number, youtube_name, clip in _pairs(path) if path.exists() else ():
        if not _CLIP_ID.fullmatch(clip):
            raise InputError(
                f"{path}, line {number}: expected a video's name and its id, as in `a_5_15 vid1`."
            )
        names[clip] = youtube_name
    return names


def _pairs(path: Location) -> Iterator[tuple[int, str, str]]:
    """Yields the number, the first word and the rest of each line that isn't blank."""
    for number, line in numbered_lines(path):
        first, *rest = line.strip().split(maxsplit=1)
        yield number, first, "".join(rest)
