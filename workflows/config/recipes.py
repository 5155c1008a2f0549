"""From RECIPE, as a user names it, to its settings."""

from pathlib import Path
from typing import NamedTuple

from components.base.errors import InputError
from components.data.feature_set import FeatureSet
from components.io.locations import location
from components.methods.registry import allow_method, is_outside_method
from components.model_folder.folder import MANIFEST, RECIPE, Description, is_model_folder
from components.model_folder.recipe import Recipe, parse_recipe
from components.settings.reading import read_yaml
from components.settings.trees import Tree, merge
from components.settings.validation import validate
from infra.home import is_model_reference
from workflows.config.models import model_folder
from workflows.config.presets import find_preset
from workflows.config.shipped import shipped


class GivenRecipe(NamedTuple):
    recipe: Recipe
    features: FeatureSet | None = None  # where the recipe holds its set, and doesn't only name it
    model_version: int | None = None  # of the model folder that it comes from
    stated: Tree | None = None  # what its file says, where that may leave settings to the method


def read_recipe(name: str, size: str, method: object = None) -> GivenRecipe:
    """The name is a shipped recipe's, a YAML file's, a method's from outside reelcap, or that
    of a model whose run is repeated. `method` is what the user's overrides name, if anything.

    A recipe's `small` section holds what differs at that size. A model's recipe has one size.
    """
    allow_method(method)
    is_file_or_shipped = name in shipped("recipes") or name.lower().endswith((".yaml", ".yml"))
    if not is_file_or_shipped and is_outside_method(name):
        allow_method(name)
        return GivenRecipe(parse_recipe({"method": name}, name))
    if not is_file_or_shipped and (is_model_reference(name) or location(name).is_dir()):
        with model_folder(name) as folder:
            described = Description.read(folder)
        return GivenRecipe(described.recipe, described.features, described.version)
    path = find_preset("recipes", name)
    tree, features, version = read_yaml(path), None, None
    # A recipe that came with a model is somebody else's word, and names no code to import.
    if not (isinstance(tree.get("features"), dict) or (path.parent / MANIFEST).exists()):
        allow_method(tree.get("method"), [path.parent] if isinstance(path, Path) else [])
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
    return GivenRecipe(parse_recipe(tree, str(path)), features, version, tree)
