"""Splits that follow from hashes, so that neither row order nor a run's seed moves a clip."""

import hashlib
from collections.abc import Iterable
from dataclasses import replace

from components.datasets.table import Dataset
from components.errors import InputError

_HELD_OUT_SHARE = 0.1  # for each of validation and test
_SEED = "reelcap"


def seeded_split(ids: list[str]) -> dict[str, str]:
    """80/10/10."""
    held_out = max(1, round(_HELD_OUT_SHARE * len(ids))) if len(ids) >= 3 else 0
    names = ["test"] * held_out + ["val"] * held_out + ["train"] * (len(ids) - 2 * held_out)
    return dict(zip(_shuffled(ids), names, strict=True))


def cross_validation_fold(dataset: Dataset, fold: int, folds: int) -> Dataset:
    """Its train and val clips, split anew. Clips cut from one video stay together. fold: from 1."""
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
