"""Splits that follow from hashes, so that neither row order nor a run's seed moves a clip."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import replace
from hashlib import sha256

from components.base.errors import InputError
from components.data.clips import Dataset

_HELD_OUT_SHARE = 0.1  # for each of validation and test
_SEED = "reelcap"


def seeded_split(names: Sequence[str]) -> list[str]:
    """Divides the distinct names 80/10/10, and returns each one's split."""
    if (count := len(set(names))) < 3:
        return ["train"] * len(names)
    ranks, held_out = _hashes(names), max(1, round(_HELD_OUT_SHARE * count))
    # Only the first fifth has to be in order, and nearly always lies in the hashes' first quarter.
    first = {rank for rank in ranks if rank < b"\x40"}
    order = sorted(first if len(first) > 2 * held_out else set(ranks))
    first_val, first_train = order[held_out], order[2 * held_out]
    return ["train" if r >= first_train else "val" if r >= first_val else "test" for r in ranks]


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


def _shuffled(names: Collection[str]) -> list[str]:
    return [name for _, name in sorted(zip(_hashes(names), names, strict=True))]


def _hashes(names: Iterable[str]) -> list[bytes]:
    return [sha256(f"{_SEED}{name}".encode("utf-8", "surrogatepass")).digest() for name in names]
