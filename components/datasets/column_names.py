"""What the name of a column says about its cells."""

import functools
import re
from typing import Literal, NamedTuple

from components.datasets.table import KEY, LIST_MARK

# Each in plain form, and in the order of preference.
FILE_NAMES = ("video", "videopath", "filename", "videos", "videofile", "videofilename")
PATH_NAMES = ("path", "filepath", "file", "clippath", "clipfile", "media")
_IDS = ("videoid", "videoname", "vidname", "vid", "youtubeid", "ytid")
WEAK_IDS = ("clip", "clipid", "clipname", "imageid")
VIDEO_NAMES = (*FILE_NAMES, *_IDS, "key!", *WEAK_IDS, *PATH_NAMES, "id")
CAPTION_NAMES = (
    *("caption", "captions", "sentence", "sentences", "description", "text"),
    *("encap", "chcap", "narration", "desc"),
)
SPLIT_NAMES = ("split", "subset", "set", "partition")
PAIR_NAMES = (
    *("timestamp", "timestamps", "segment", "segments", "time", "times", "ts", "timerange"),
    *("span", "spans", "interval", "intervals", "window", "windows", "relevantwindows"),
)

Edge = Literal["start", "end", "duration"]
_EDGES: dict[str, Edge] = {
    **dict.fromkeys(("start", "begin", "from", "onset", "in"), "start"),
    **dict.fromkeys(("end", "stop", "finish", "to", "offset", "out"), "end"),
    **dict.fromkeys(("duration", "dur", "length"), "duration"),
}
_VAGUE_EDGES = ("from", "onset", "in", "to", "offset", "out", "length")
_UNITS = {
    **dict.fromkeys(("ms", "msec", "millis", "milliseconds"), 0.001),
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds", "hhmmss", "mmss"), 1.0),
    **dict.fromkeys(("min", "mins", "minutes"), 60.0),
}
_TIME = re.compile(
    rf"(?:clip|segment|seg|event|scene|shot)?(?:timestamp|time|ts|t)?({'|'.join(_EDGES)})"
    rf"(?:timestamp|timecode|time|ts)?(?:in)?({'|'.join(_UNITS)})?"
)
_WORD = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_LIKE = {
    "a time": {
        *("start", "begin", "end", "stop", "onset", "offset", "time", "times", "timecode"),
        *("timestamp", "timestamps", "segment", "segments", "span", "interval", "seconds", "sec"),
    },
    "a split": {"split", "splits", "subset", "set", "partition", "fold", "train", "val", "test"},
    "a caption": {*CAPTION_NAMES, "descriptions", "descs", "texts", "cap", "caps", "summary"},
}
# With one of these, a column is about a time or a caption, and doesn't hold one.
_ABOUT = {
    *("id", "ids", "idx", "index", "num", "count", "score", "scores", "len", "length", "duration"),
    *("path", "file", "type", "lang", "language", "source", "model", "author", "per"),
    *("date", "upload", "uploaded", "created", "updated", "modified", "published"),
}


class TimeName(NamedTuple):
    edge: Edge
    unit: float  # in seconds
    is_vague: bool  # as `from` and `to` are


@functools.lru_cache(4096)
def spellings(column: str) -> tuple[str, str]:
    """Returns the whole name and its last key, each as lower-case letters and digits."""
    if column == KEY:
        return "key!", "key!"
    last = column.removesuffix(LIST_MARK).rpartition(".")[2]
    return re.sub(r"[\W_]", "", column.casefold()), re.sub(r"[\W_]", "", last.casefold())


def plain_name(column: str) -> str:
    return spellings(column)[0]


def time_name(column: str) -> TimeName | None:
    if not (found := next(filter(None, map(_TIME.fullmatch, spellings(column))), None)):
        return None
    return TimeName(_EDGES[found[1]], _UNITS.get(found[2], 1.0), found[1] in _VAGUE_EDGES)


def unit_of(column: str) -> float:
    """Returns the seconds of one unit, which a name such as `start_ms` gives."""
    name = time_name(column)
    return name.unit if name else _UNITS.get("".join(_WORD.findall(column)[-1:]).lower(), 1.0)


def scope_of(column: str) -> str:
    """Returns the list of records that a nested key lies in."""
    return column.rpartition(LIST_MARK)[0]


def unnumbered(spelling: str) -> str:
    return spelling.rstrip("0123456789")


def likeness(column: str) -> str | None:
    """Returns "a time", "a split" or "a caption", if the name hints at one."""
    words = {word.lower() for word in _WORD.findall(column.rpartition(LIST_MARK)[2] or column)}
    if words & _ABOUT:
        return None
    if (name := time_name(column)) and name.edge != "duration":
        return "a time"
    return next((kind for kind, hints in _LIKE.items() if words & hints), None)


def may_matter(column: str) -> bool:
    """Returns whether a column of this name could be given a role, or be remarked on."""
    known = (*VIDEO_NAMES, *PAIR_NAMES)
    return bool(likeness(column) or time_name(column) or spellings(column)[1] in known)
