"""`reelcap extract`: computes the features that the store lacks."""

from typing import Any

from components.io.locations import Location
from components.settings.reading import Overrides, parse_overrides
from workflows.config.datasets import annotation_files, read_dataset
from workflows.config.presets import load_feature_set, override_features, split_overrides
from workflows.features.extraction import ensure_features


def extract(source: Location, set_name: str, overrides: Overrides = ()) -> dict[str, Any]:
    _, changes = split_overrides(parse_overrides(overrides), "seed")  # nothing here is random
    features = override_features(load_feature_set(set_name), changes)
    dataset = read_dataset(source)
    return ensure_features(dataset, dataset.clips, features).report.as_json() | annotation_files(
        dataset
    )
