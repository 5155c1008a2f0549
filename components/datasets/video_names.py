"""What a video is called, however its path is spelled."""

import posixpath
import re
import unicodedata
from collections import Counter, defaultdict
from collections.abc import Sequence

from components.media.discover import VIDEO_SUFFIXES, without_video_suffix

_SUFFIX = re.compile(rf"\.(?i:{'|'.join(suffix[1:] for suffix in VIDEO_SUFFIXES)})\n")
_IRREGULAR = ("//", "./", "/.", "/\n", "\n.", "\n\n")


def plain_path(name: str) -> str:
    """Returns the same for `./a//b.MP4` and `a/b`, however its accents are stored."""
    return without_video_suffix(unicodedata.normalize("NFC", posixpath.normpath(name)))


def plain_paths(names: Sequence[str]) -> list[str]:
    """Returns each one's `plain_path`. Regular names are done all at once, which is faster."""
    text = "\n".join(["", *names, ""])
    if text.count("\n") != len(names) + 1 or any(odd in text for odd in _IRREGULAR):
        return list(map(plain_path, names))
    text = unicodedata.normalize("NFC", text)
    if (usual := _SUFFIX.search(text)) and text.count(usual[0]) == len(names):
        return text[1:].split(usual[0])[:-1]
    return (_SUFFIX.sub("\n", text) if usual else text).split("\n")[1:-1]


def stem_of(name: str) -> str:
    return plain_path(name).rpartition("/")[2]


def shortest_names(stems: list[str], paths: Sequence[str]) -> list[str]:
    """For each video, a name to hash that doesn't depend on how its path is spelled.

    It is the file's name without its extension. Where several videos have that name, it is the
    path from the last folder that they share.
    """
    if len(set(stems)) == len(stems):
        return stems
    uses, namesakes, names = Counter(stems), defaultdict(list), list(stems)
    for video, stem in enumerate(stems):
        if uses[stem] > 1:
            namesakes[stem].append(video)
    for videos in namesakes.values():
        whole = [posixpath.join("/", plain_path(paths[video])) for video in videos]
        shared = posixpath.commonpath(list(map(posixpath.dirname, whole))).rstrip("/")
        for video, path in zip(videos, whole, strict=True):
            names[video] = path[len(shared) + 1 :]
    return names
