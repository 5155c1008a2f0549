"""From RECIPE, as a user names it, to its settings."""

from typing import NamedTuple

from components.errors import InputError
from components.extractors.feature_set import FeatureSet
from components.locations import location
from components.model_folder import RECIPE, Description, is_model_folder
from components.recipe import Recipe, parse_recipe
from components.validation import merge, read_yaml, validate
from infra.home import is_model_reference
from workflows.models import model_folder
from workflows.presets import find_preset, shipped


class GivenRecipe(NamedTuple):
    recipe: Recipe
    features: FeatureSet | None = None  # where the recipe holds its set, and doesn't only name it
    model_version: int | None = None  # of the model folder that it comes from


def read_recipe(name: str, size: str) -> GivenRecipe:
    """The name is a shipped recipe's, a YAML file's, or that of a model whose run is repeated.

    A recipe's `small` section holds what differs at that size. A model's recipe has one size.
    """
    if name not in shipped("recipes") and (is_model_reference(name) or location(name).is_dir()):
        with model_folder(name) as folder:
            described = Description.read(folder)
        return GivenRecipe(described.recipe, described.features, described.version)
    path = find_preset("recipes", name)
    tree, features, version = read_yaml(path), None, None
    if isinstance(tree.get("features"), dict):
        features = validate(FeatureSet, tree["features"], f"{path}, features")
        tree["features"] = features.name
    elif path.name == RECIPE and is_model_folder(path.parent):  # version 4 keeps the set apart
        described = Description.read(path.parent)
        named = "-".join(
            str(tree.get("features")).removesuffix(".yml").removesuffix(".yaml").split()
        )
        is_same = described.features.name.startswith(named.rpartition("/")[2])  # or it was edited
        version = described.version
        if is_same:
            features, tree["features"] = described.features, described.features.name
    small = tree.pop("small", {} if features else None)
    if size == "small":
        if not isinstance(small, dict):
            raise InputError(f"{path} has no `small` section. Add one, or leave out --size small.")
        tree = merge(tree, small)
    return GivenRecipe(parse_recipe(tree, str(path)), features, version)
