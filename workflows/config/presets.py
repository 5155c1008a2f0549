"""Finding a recipe or feature set: a shipped one by its name, or the user's own YAML file."""

from collections.abc import Iterable
from dataclasses import asdict

from components.base.errors import InputError, suggest
from components.base.progress import note_once
from components.data.feature_set import FeatureSet
from components.extractors.stream_changes import changed_streams
from components.io.locations import Location, location
from components.model_folder.recipe import Recipe
from components.settings.reading import read_yaml
from components.settings.trees import Tree, merge
from components.settings.validation import validate
from infra.stores.feature_catalog import FeatureCatalog
from workflows.config.shipped import shipped

FEATURE_KEYS = ("frames", "streams", "augment")
_NOUNS = {"recipes": "recipe", "feature_sets": "feature set", "studies": "study"}


def find_preset(kind: str, name: str, other_names: Iterable[str] = ()) -> Location:
    if name.lower().endswith((".yaml", ".yml")):
        return location(name)
    known = shipped(kind)
    if name not in known:
        raise InputError(
            f"There is no {_NOUNS[kind]} {name!r}. {suggest(name, [*known, *other_names])}"
        )
    return known[name]


def load_feature_set(name: str) -> FeatureSet:
    catalog = FeatureCatalog()
    if imported := catalog.imported_set(name):
        return imported
    path = find_preset("feature_sets", name, catalog.imported_names())
    own_name = "-".join(path.stem.split())
    return validate(FeatureSet, _changed({"name": own_name}, read_yaml(path), str(path)), str(path))


def split_overrides(changes: Tree, *keys: str) -> tuple[Tree, Tree]:
    """Returns the overrides under `keys`, and the rest."""
    taken = {key: value for key, value in changes.items() if key in keys}
    return taken, {key: value for key, value in changes.items() if key not in keys}


def with_request_in_model(changes: Tree) -> Tree:
    """`style` and `prompt` are short for `model.style` and `model.prompt`."""
    request, others = split_overrides(changes, "style", "prompt")
    return merge(others, {"model": request}) if request else changes


def override_features(features: FeatureSet, changes: Tree) -> FeatureSet:
    streams = changes.get("streams")
    only_removes = len(changes) == 1 and isinstance(streams, dict) and not any(streams.values())
    if changes and features.imported and not only_removes:
        raise InputError(
            f"{features.name} holds imported features, which {next(iter(changes))} settings "
            "can't change. Leave them out, or use a set that is extracted from video."
        )
    return validate(FeatureSet, _changed(asdict(features), changes, features.name), "overrides")


def _changed(tree: Tree, changes: Tree, source: str) -> Tree:
    if not isinstance(changes.get("streams"), dict):
        return merge(tree, changes)
    streams = changed_streams(tree.get("streams", {}), changes["streams"], source)
    return merge(tree, changes) | {"streams": streams}


def note_unused_beam(recipe: Recipe, changes: Tree) -> None:
    if recipe.decode.samples and "beam" in changes.get("decode", {}):
        note_once("decode.beam has no effect on consensus decoding. Add decode.samples=0.")
