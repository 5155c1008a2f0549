"""From MODEL, as a user names it, to a model folder."""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING

from components.datasets.table import Clip
from components.errors import InputError
from components.extractors.feature_set import FeatureSet
from components.extractors.weights import pinned_stream
from components.locations import Location, location
from components.model_folder import Description
from components.progress import note
from components.recipe import parse_recipe
from components.validation import Tree, merge
from infra.home import is_model_reference, scratch
from workflows.corpora import captioning_corpus
from workflows.presets import (
    FEATURE_KEYS,
    load_feature_set,
    note_unused_beam,
    override_features,
    split_overrides,
)

if TYPE_CHECKING:
    from components.saved_model import SavedModel


@contextmanager
def model_folder(reference: str | Location) -> Iterator[Location]:
    if location(reference).is_dir():
        yield location(reference).absolute()
    elif isinstance(reference, str) and is_model_reference(reference):
        from infra.tracking import download_model

        with tempfile.TemporaryDirectory(prefix=".model-", dir=scratch()) as folder:
            yield download_model(reference, Path(folder))
    else:
        raise InputError(
            f"{reference} is not a model. Name a model folder, an MLflow run id or a models:/ URI."
        )


def open_model(
    reference: str | Location,
    changes: Tree,
    set_name: str | None = None,
    clips: Sequence[Clip] = (),
) -> "SavedModel":
    """changes: overrides of how it decodes and picks frames. clips: the dataset, if any."""
    feature_changes, changes = split_overrides(changes, *FEATURE_KEYS)
    recipe_changes, others = split_overrides(changes, "decode", "seed")
    if others:
        raise InputError(
            f"overrides: {next(iter(others))!r} doesn't apply to a trained model. "
            "Use decode.* or frames.* keys, as in decode.beam=3."
        )
    with model_folder(reference) as folder:
        described = Description.read(folder)
        recipe = parse_recipe(merge(asdict(described.recipe), recipe_changes), "overrides")
        features = _features(described.features, set_name, feature_changes)
        # Only now, so that a mistake is told at once.
        from components.hardware import best_device
        from components.retrieval.corpus import Corpus
        from components.saved_model import SavedModel

        saved = SavedModel.load(folder, best_device())
    note_unused_beam(recipe, recipe_changes)
    if "corpus" in recipe_changes.get("decode", {}) and (other := captioning_corpus(recipe, clips)):
        saved.model.use_corpus(Corpus.load(other))
    trained_on, used = described.features.streams, features.streams
    muted = tuple(n for n, own in trained_on.items() if own.may_be_absent and n not in used)
    for name in muted:
        note(f"The {name} stream is masked for every clip.")
    return replace(saved, recipe=recipe, features=features, muted=muted)


def _features(trained_on: FeatureSet, set_name: str | None, changes: Tree) -> FeatureSet:
    """The streams of the chosen set that the model takes."""
    features = load_feature_set(set_name) if set_name else trained_on
    for name, own in trained_on.streams.items():
        given = features.streams.get(name, own)
        both_named = given is not own and own.network and given.network
        if both_named and pinned_stream(given).network != own.network:
            raise InputError(
                f"The model was trained on {own.network}, but {features.name} comes from "
                f"{given.network}. Choose a set from the same network."
            )
    features = override_features(replace(features, augment=0), changes)
    used = {name: own for name, own in features.streams.items() if name in trained_on.streams}
    return replace(features, streams=used) if used else features
