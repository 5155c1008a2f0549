"""Splits that follow from hashes, so that neither row order nor a run's seed moves a clip."""

import hashlib
import posixpath
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace

from components.base.errors import InputError
from components.data.clips import Dataset
from components.io.locations import Location
from components.media.discover import without_video_suffix

_HELD_OUT_SHARE = 0.1  # for each of validation and test
_SEED = "reelcap"


def plain_path(name: str) -> str:
    """Returns the same for `./a//b.MP4` and `a/b`, however its accents are stored."""
    if name.isascii() and name.isalnum():  # as published datasets' ids are
        return name
    return without_video_suffix(unicodedata.normalize("NFC", posixpath.normpath(name)))


def shortest_names(spelled: Mapping[Location | str, str]) -> dict[Location | str, str]:
    """For each video, a name to hash that doesn't depend on how its path is spelled.

    It is the file's name without its extension. Where several videos have that name, it is the
    path from the last folder that they share.
    """
    namesakes = defaultdict(list)
    for video, name in spelled.items():
        namesakes[plain_path(name).rpartition("/")[2]].append(video)
    names: dict[Location | str, str] = {}
    for stem, videos in namesakes.items():
        if not videos[1:]:
            names[videos[0]] = stem
            continue
        paths = {video: posixpath.join("/", plain_path(str(video))) for video in videos}
        shared = posixpath.commonpath([posixpath.dirname(path) for path in paths.values()])
        names |= {video: posixpath.relpath(path, shared) for video, path in paths.items()}
    return names


def seeded_split(ids: list[str]) -> dict[str, str]:
    """Divides the ids 80/10/10, and returns each one's split."""
    ids = list(set(ids))
    held_out = max(1, round(_HELD_OUT_SHARE * len(ids))) if len(ids) >= 3 else 0
    names = ["test"] * held_out + ["val"] * held_out + ["train"] * (len(ids) - 2 * held_out)
    return dict(zip(_shuffled(ids), names, strict=True))


def cross_validation_fold(dataset: Dataset, fold: int, folds: int) -> Dataset:
    """Splits the train and val clips anew, keeping those of one video together. Folds
    count from 1.
    """
    clips = [clip for clip in dataset.clips if clip.split != "test"]
    origins = _shuffled({clip.origin or clip.id for clip in clips})
    if len(origins) < folds:
        raise InputError(
            f"{dataset.source} has train and val clips from {len(origins)} videos, "
            f"too few for {folds} folds. Lower `folds`."
        )
    held_out = set(origins[fold - 1 :: folds])
    resplit = (
        replace(c, split="val" if (c.origin or c.id) in held_out else "train") for c in clips
    )
    return replace(dataset, clips=tuple(resplit))


def _shuffled(names: Iterable[str]) -> list[str]:
    return sorted(names, key=lambda name: hashlib.sha256(f"{_SEED}{name}".encode()).digest())
