"""All that comes before training: the recipe as overridden, the features, and any corpus."""

import importlib.util
from dataclasses import asdict, dataclass, replace
from typing import Any

from components.datasets.leaks import find_leaks
from components.datasets.table import SPLITS, Dataset
from components.errors import InputError
from components.extractors.feature_set import FeatureSet
from components.locations import Location
from components.model_folder import SavedModel
from components.progress import note, note_once
from components.recipe import Recipe, parse_recipe
from components.retrieval.config import USUAL_NEIGHBOURS
from components.settings import digest
from components.training.config import TrainConfig
from components.validation import Tree, merge
from workflows.extract import Extraction, ensure_features
from workflows.presets import (
    FEATURE_KEYS,
    load_feature_set,
    note_unused_beam,
    override_features,
    read_recipe,
    split_overrides,
)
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


def settle(
    recipe_name: str, size: str, set_name: str | None, changes: Tree, initial: SavedModel | None
) -> tuple[Recipe, FeatureSet]:
    """The recipe, then what `--init` fixes, then the command line."""
    feature_changes, changes = split_overrides(changes, *FEATURE_KEYS)
    path, tree = read_recipe(recipe_name, size)
    recipe = parse_recipe(tree, str(path))
    if initial:
        if initial.recipe.method != recipe.method:
            raise InputError(f"--init names a {initial.recipe.method} model. Use that recipe.")
        recipe = replace(recipe, model=initial.recipe.model, features=initial.features.name)
    if set_name:
        changes |= {"features": set_name}
    if importlib.util.find_spec("deepspeed") is None and recipe.train.engine == "deepspeed":
        note_once("DeepSpeed is not installed, so the plain PyTorch engine trains.")
        changes = merge(changes, {"train": {"engine": "torch"}})
    recipe = parse_recipe(merge(asdict(recipe), changes), "overrides")
    recipe = replace(recipe, model=recipe.model.resolved())
    if recipe.decode.samples and recipe.model.neighbours is None:
        recipe = replace(recipe, model=replace(recipe.model, neighbours=USUAL_NEIGHBOURS))
    note_unused_beam(recipe, changes)
    inherits = initial is not None and recipe.features == initial.features.name
    features = initial.features if initial and inherits else load_feature_set(recipe.features)
    return recipe, override_features(features, feature_changes)


def check_dataset(dataset: Dataset) -> None:
    if leaks := find_leaks(dataset):
        raise InputError(leaks[0])
    if not dataset.split("train"):
        raise InputError(f"{dataset.source} has no train clips. Put some in that split.")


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
    features, entries = extraction.features, StoredClips.of(extraction, "train").entries
    heard = {n: own for n, own in features.streams.items() if any(e.steps for e in entries[n])}
    if not heard:
        raise InputError(
            f"No training clip has sound, and {features.name} has no other stream. Add one."
        )
    for name in features.streams.keys() - heard.keys():
        note(f"No training clip has {name}, so the model is built without that stream.")
    extraction.features = replace(features, streams=heard)
