"""The recipe and feature set that a training asks for, checked before any work."""

import importlib.util
from dataclasses import asdict, replace

from components.base.errors import InputError
from components.base.progress import note_once
from components.data.clips import Dataset
from components.data.feature_set import FeatureSet
from components.datasets.leaks import find_leaks
from components.methods.registry import find_method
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
    with_request_in_model,
)
from workflows.config.recipes import GivenRecipe


def resolve_recipe(
    given: GivenRecipe,
    set_name: str | None,
    changes: Tree,
    initial: Description | None,
    dataset: Dataset | None = None,
) -> tuple[Recipe, FeatureSet]:
    """Applies what suits the dataset, then what `--init` fixes, and then the overrides.

    Without a dataset, this only checks them, and downloads nothing.
    """
    feature_changes, changes = split_overrides(with_request_in_model(changes), *FEATURE_KEYS)
    recipe, held = given.recipe, given.features
    defaults_for = find_method(recipe.method).defaults_for
    if defaults_for and given.stated is not None:
        suited = defaults_for(dataset.split("train") if dataset else ())
        if "beam" in merge(given.stated, changes).get("decode", {}):
            suited = merge(suited, {"decode": {"samples": 0}})
        recipe = parse_recipe(merge(suited, given.stated), recipe.method)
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
    if recipe.train.zero_stage > (most := find_method(recipe.method).most_zero_stage):
        raise InputError(f"{recipe.method} takes a train.zero_stage of up to {most}. Lower it.")
    model = recipe.model.resolved()
    recipe = replace(recipe, model=model.pinned() if dataset else model)
    if recipe.decode.samples and recipe.model.neighbours is None:
        recipe = replace(recipe, model=replace(recipe.model, neighbours=USUAL_NEIGHBOURS))
    note_unused_beam(recipe, changes)
    features = held if held and held.name == recipe.features else load_feature_set(recipe.features)
    return recipe, override_features(recipe.model.feature_set(features), feature_changes)


def check_dataset(dataset: Dataset) -> None:
    if leaks := find_leaks(dataset):
        raise InputError(leaks[0])
    if not dataset.split("train"):
        raise InputError(f"{dataset.source} has no train clips. Put some in that split.")
