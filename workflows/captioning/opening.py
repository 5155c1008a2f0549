"""Loading the model that a user names, with the overrides that a trained model takes."""

from collections.abc import Sequence
from dataclasses import asdict, replace

from components.base.errors import InputError
from components.base.lazy import lazy_imports
from components.base.progress import note
from components.data.clips import Clip
from components.data.feature_set import FeatureSet
from components.extractors.weights import pinned_stream
from components.io.locations import Location
from components.model_folder.folder import Description
from components.model_folder.recipe import parse_recipe
from components.settings.trees import Tree, merge
from workflows.captioning.pretrained import PictureModel, is_pretrained, open_pretrained
from workflows.config.models import model_folder
from workflows.config.presets import (
    FEATURE_KEYS,
    load_feature_set,
    note_unused_beam,
    override_features,
    split_overrides,
    with_request_in_model,
)
from workflows.features.assets import asset_settings, load_assets, make_assets

with lazy_imports():
    import torch

    from components.model_folder.saved_model import SavedModel


_MOST_CANDIDATES = 64


def open_model(
    reference: str | Location,
    changes: Tree,
    set_name: str | None = None,
    clips: Sequence[Clip] = (),
    top: int | None = None,
) -> "SavedModel | PictureModel":
    """The changes say how it decodes and picks frames. The clips are the dataset's, if any.

    `top` is the number of captions that will be asked of it for each video. The model is on the
    CPU, since it may be sent to workers that have no GPU.
    """
    if top is not None and not 1 <= top <= _MOST_CANDIDATES:
        raise InputError(f"--top is {top}. Give a number from 1 to {_MOST_CANDIDATES}.")
    if is_pretrained(reference):
        return open_pretrained(str(reference), changes, set_name, top)
    feature_changes, changes = split_overrides(changes, *FEATURE_KEYS)
    recipe_changes, others = split_overrides(changes, "decode", "seed", "prompt")
    if others:
        raise InputError(
            f"overrides: {next(iter(others))!r} doesn't apply to a trained model. "
            "Use decode.* or frames.* keys, as in decode.beam=3."
        )
    with model_folder(reference) as folder:
        described = Description.read(folder)
        if "prompt" in recipe_changes and not hasattr(described.recipe.model, "prompt"):
            raise InputError(f"A {described.recipe.method} model takes no prompt. Leave it out.")
        tree = merge(asdict(described.recipe), with_request_in_model(recipe_changes))
        recipe = parse_recipe(tree, "overrides")
        features = _features(described.features, set_name, feature_changes)
        saved = SavedModel.load(folder, torch.device("cpu"), recipe)
    note_unused_beam(recipe, recipe_changes)
    if asset_settings(recipe) != asset_settings(described.recipe):
        other = make_assets(recipe, clips, for_training=False).captioning
        saved.model.assets = load_assets(recipe, other) or saved.model.assets
    trained_on, used = described.features.streams, features.streams
    muted = tuple(n for n, stream in trained_on.items() if stream.may_be_absent and n not in used)
    for name in muted:
        note(f"The {name} stream is masked for every clip.")
    return replace(saved, features=features, muted=muted)


def _features(trained_on: FeatureSet, set_name: str | None, changes: Tree) -> FeatureSet:
    """The streams of the chosen set that the model takes."""
    features = load_feature_set(set_name) if set_name else trained_on
    for name, trained in trained_on.streams.items():
        given = features.streams.get(name, trained)
        both_named = given is not trained and trained.network and given.network
        if both_named and pinned_stream(given).network != trained.network:
            raise InputError(
                f"The model was trained on {trained.network}, but {features.name} comes from "
                f"{given.network}. Choose a set from the same network."
            )
    features = override_features(replace(features, augment=0, training_frames=None), changes)
    used = {name: stream for name, stream in features.streams.items() if name in trained_on.streams}
    return replace(features, streams=used) if used else features
