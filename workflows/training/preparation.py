"""A dataset's features, ready to train on."""

from dataclasses import replace

from components.base.errors import InputError
from components.base.progress import note, note_once
from components.data.clips import Dataset
from components.data.feature_set import FeatureSet
from components.io.locations import Location
from components.training.config import TrainConfig
from workflows.features.extraction import ensure_features
from workflows.features.stored import StoredClips, StoredDataset


def prepare_dataset(
    dataset: Dataset, features: FeatureSet, keep_streams: bool = False
) -> StoredDataset:
    """Extracts what is missing. Unless `keep_streams`, a stream that no training clip has goes."""
    data = ensure_features(dataset, dataset.clips, features)
    training = data.require("train")
    features = data.features if keep_streams else _without_unheard_streams(data.features, training)
    splits = {
        split: replace(
            stored, entries={n: stored.entries[n] for n in features.streams}
        ).with_video_marks()
        for split, stored in data.splits.items()
    }
    return replace(data, features=features, splits=splits)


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


def _without_unheard_streams(features: FeatureSet, training: StoredClips) -> FeatureSet:
    """Weights that never trained would spoil the caption of the first video that has sound."""
    heard = {
        name: stream
        for name, stream in features.streams.items()
        if any(entry.steps for entry in training.entries[name])
    }
    if not heard:
        raise InputError(
            f"No training clip has sound, and {features.name} has no other stream. Add one."
        )
    for name in features.streams.keys() - heard.keys():
        note(f"No training clip has {name}, so the model is built without that stream.")
    return replace(features, streams=heard)
