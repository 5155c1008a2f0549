"""A dataset's features, ready to train on."""

from dataclasses import dataclass, replace
from typing import Any

from components.datasets.table import SPLITS, Dataset
from components.errors import InputError
from components.extractors.feature_set import FeatureSet
from components.locations import Location
from components.progress import note, note_once
from components.settings import digest
from components.training.config import TrainConfig
from workflows.extract import Extraction, ensure_features
from workflows.stored_clips import StoredClips


@dataclass(frozen=True)
class Material:
    """A dataset's stored features, by split."""

    dataset: Dataset
    features: FeatureSet
    splits: dict[str, StoredClips]
    extraction: dict[str, Any]  # what was extracted, cached, failed or missing

    def described(self) -> dict[str, Any]:
        return {
            "fingerprint": digest([clips.fingerprint() for clips in self.splits.values()]),
            "clips": {split: len(clips) for split, clips in self.splits.items()},
        }


def gather_material(dataset: Dataset, features: FeatureSet, keep_streams: bool = False) -> Material:
    extraction = ensure_features(dataset, dataset.clips, features)
    extraction.require("train")
    if not keep_streams:
        _drop_unheard_streams(extraction)
    splits = {split: StoredClips.of(extraction, split) for split in SPLITS}
    return Material(dataset, extraction.features, splits, extraction.report())


def check_captions(training: StoredClips, config: TrainConfig, source: Location) -> None:
    admitted = [config.admits(caption) for clip in training.clips for caption in clip.captions]
    limits = f"{config.min_words} to {config.max_words} words"
    if not any(admitted):
        raise InputError(
            f"{source} has no training caption of {limits}. Set train.min_words or train.max_words."
        )
    if not all(admitted):
        note_once(
            f"Training on the {sum(admitted)} of {len(admitted)} captions that have {limits}."
        )


def _drop_unheard_streams(extraction: Extraction) -> None:
    """Weights that never trained would spoil the caption of the first video that has sound."""
    features, entries = extraction.features, extraction.entries
    rows = [row for row, clip in enumerate(extraction.clips) if clip.split == "train"]
    heard = {
        n: own for n, own in features.streams.items() if any(entries[n][r].steps for r in rows)
    }
    if not heard:
        raise InputError(
            f"No training clip has sound, and {features.name} has no other stream. Add one."
        )
    for name in features.streams.keys() - heard.keys():
        note(f"No training clip has {name}, so the model is built without that stream.")
    extraction.features = replace(features, streams=heard)
