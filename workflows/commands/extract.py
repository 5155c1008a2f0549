"""`reelcap extract`: computes the features that the store lacks."""

from typing import Any

from components.base.progress import note
from components.data.clips import Dataset
from components.datasets.layout import NoAnnotationsError
from components.io.locations import Location
from components.media.discover import has_video_suffix
from components.settings.reading import Overrides, parse_overrides
from workflows.config.datasets import annotation_files, read_dataset, unlabelled
from workflows.config.presets import load_feature_set, override_features, split_overrides
from workflows.features.extraction import ensure_features


def extract(source: Location, set_name: str, overrides: Overrides = ()) -> dict[str, Any]:
    _, changes = split_overrides(parse_overrides(overrides), "seed")  # nothing here is random
    features = override_features(load_feature_set(set_name), changes)
    dataset = _clips_of(source)
    report = ensure_features(dataset, dataset.clips, features).report
    return report.as_json() | annotation_files(dataset)


def _clips_of(source: Location) -> Dataset:
    if has_video_suffix(source.name) and source.is_file():
        return unlabelled(source)
    try:
        return read_dataset(source)
    except NoAnnotationsError:
        dataset = unlabelled(source)
        note(f"{source} has no annotations, so all of its {len(dataset.clips)} videos are taken.")
        return dataset
