"""Finding video files."""

import os
import unicodedata
from collections import Counter
from collections.abc import Container, Iterable, Iterator
from pathlib import Path

from components.base.errors import InputError
from components.io.locations import BucketPath, Location, location

VIDEO_SUFFIXES = frozenset({
    ".3gp", ".avi", ".dv", ".flv", ".gif", ".m2ts", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg",
    ".mpg", ".mts", ".mxf", ".ogv", ".ts", ".webm", ".wmv", ".y4m",
})  # fmt: skip
# Folders that all link to each other have more paths than could ever be listed.
_MOST_LINKS_TO_A_FOLDER = 8


def has_video_suffix(name: str) -> bool:
    return without_video_suffix(name) != name


def without_video_suffix(name: str) -> str:
    stem, suffix = os.path.splitext(name)
    return stem if suffix.lower() in VIDEO_SUFFIXES else name


def path_tails(path: str) -> list[str]:
    """Gives `a/b/c` as `a/b/c`, `b/c` and `c`."""
    # macOS stores accents as separate characters; typed text doesn't.
    parts = unicodedata.normalize("NFC", path).removeprefix("./").split("/")
    return ["/".join(parts[start:]) for start in range(len(parts))]


def videos_under(folder: Location) -> dict[str, Location]:
    return files_under(folder, VIDEO_SUFFIXES)


def files_under(folder: Location, suffixes: Container[str]) -> dict[str, Location]:
    """Returns them by their paths within it, sorted. It follows links, and skips hidden files."""

    def is_wanted(name: str) -> bool:
        return os.path.splitext(name)[1].lower() in suffixes and "/." not in f"/{name}"

    if isinstance(folder, Path):
        return {name: folder / name for name in sorted(filter(is_wanted, _walk(folder)))}
    files = {file.key[len(folder.key) + 1 :]: file for file in folder.rglob("*") if file.listed}
    return {name: files[name] for name in sorted(filter(is_wanted, files))}


def _walk(folder: Path) -> Iterator[str]:
    ancestors: dict[str, frozenset[str]] = {}
    visits = Counter[str]()
    for parent, folders, files in os.walk(folder, followlinks=True):
        above, real = ancestors.get(os.path.dirname(parent), frozenset()), os.path.realpath(parent)
        visits[real] += 1
        if real in above or visits[real] > _MOST_LINKS_TO_A_FOLDER:
            folders.clear()
            continue
        ancestors[parent] = above | {real}
        folders[:] = sorted(name for name in folders if not name.startswith("."))
        within = Path(parent).relative_to(folder).as_posix()
        yield from (n if within == "." else f"{within}/{n}" for n in files)


def expand_videos(paths: Iterable[str | os.PathLike[str] | BucketPath]) -> list[Location]:
    """Files as given, and each folder's videos in its place."""
    videos = []
    for path in map(location, paths):
        if not path.is_dir():
            videos.append(path)
        elif found := videos_under(path):
            videos += found.values()
        else:
            raise InputError(f"{path} holds no video files. Name a video, or a folder of them.")
    return videos
