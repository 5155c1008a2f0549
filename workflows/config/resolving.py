"""The recipe and feature set that a training asks for, checked before any work."""

import importlib.util
from dataclasses import asdict, replace

from components.base.errors import InputError
from components.base.progress import note_once
from components.data.clips import Dataset
from components.data.feature_set import FeatureSet
from components.datasets.leaks import find_leaks
from components.model_folder.folder import Description
from components.model_folder.recipe import Recipe, parse_recipe
from components.models.config import USUAL_NEIGHBOURS
from components.settings.trees import Tree, merge
from workflows.config.presets import (
    FEATURE_KEYS,
    load_feature_set,
    note_unused_beam,
    override_features,
    split_overrides,
)
from workflows.config.recipes import GivenRecipe


def resolve_recipe(
    given: GivenRecipe, set_name: str | None, changes: Tree, initial: Description | None
) -> tuple[Recipe, FeatureSet]:
    """Applies what `--init` fixes to the recipe, and then the overrides."""
    feature_changes, changes = split_overrides(changes, *FEATURE_KEYS)
    recipe, held = given.recipe, given.features
    tree = asdict(recipe)
    if changes.get("method", recipe.method) != recipe.method:  # whose fields may be others
        del tree["model"], tree["decode"]
        recipe = parse_recipe(tree | {"method": changes["method"]}, "overrides")
    if initial:
        if initial.recipe.method != recipe.method:
            raise InputError(f"--init names a {initial.recipe.method} model. Use that recipe.")
        recipe = replace(recipe, model=initial.recipe.model, features=initial.features.name)
        held = initial.features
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
    features = held if held and held.name == recipe.features else load_feature_set(recipe.features)
    return recipe, override_features(features, feature_changes)


def check_dataset(dataset: Dataset) -> None:
    if leaks := find_leaks(dataset):
        raise InputError(leaks[0])
    if not dataset.split("train"):
        raise InputError(f"{dataset.source} has no train clips. Put some in that split.")
