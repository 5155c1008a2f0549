"""Opening a pretrained vision-language model, to caption with no training."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

from components.base.digest import digest
from components.base.errors import InputError
from components.base.lazy import lazy_imports
from components.data.feature_set import FeatureSet
from components.data.frame_rule import FrameRule
from components.io.files import read_json
from components.io.locations import Location, location
from components.methods.registry import find_method
from components.model_folder.folder import MANIFEST, is_model_folder
from components.model_folder.recipe import Recipe, parse_recipe
from components.model_folder.trained_on import TrainedOn
from components.settings.trees import Tree, flattened, merge
from workflows.config.presets import (
    FEATURE_KEYS,
    load_feature_set,
    note_unused_beam,
    override_features,
    split_overrides,
    with_request_in_model,
)

with lazy_imports():
    from components.extractors.visual_tokens import has_fast_path
    from components.model_folder.saved_model import SavedModel
    from components.prompting.local import LocalModel
    from components.prompting.remote import RemoteModel, Server


METHOD = "vlm"
_DRAWS_PER_CANDIDATE = 2
_HUB_ID = re.compile(r"\w[\w.-]*/\w[\w.-]*")
_MODEL_FIELDS = ("model.network", "model.revision", "model.style", "model.prompt")


@dataclass(frozen=True)
class PictureModel:
    """A model that is shown the frames themselves, so that nothing of them is stored."""

    load: Callable[[], Any]
    frames: FrameRule
    identity: list[Any]  # all that shapes its captions, beside the frames
    requests: int = 0  # that are under way at once, if it is at an address

    def digest(self) -> str:
        return digest(self.identity)


def is_address(reference: object) -> bool:
    return isinstance(reference, str) and reference.startswith(("http://", "https://"))


def is_pretrained(reference: str | Location) -> bool:
    """A folder of that name comes before a hub id, and a model of reelcap's before either."""
    if is_address(reference):
        return True
    if is_model_folder(path := location(reference)) or (path / MANIFEST).exists():
        return False
    if (path / "config.json").is_file() or reference == METHOD:
        return True
    is_local = path.exists() or path.parent.exists()
    return isinstance(reference, str) and bool(_HUB_ID.fullmatch(reference)) and not is_local


def open_pretrained(
    reference: str, changes: Tree, set_name: str | None, top: int | None = None
) -> "SavedModel | PictureModel":
    recipe, features = _settings(reference, changes, set_name)
    config: Any = recipe.model
    decode: Any = recipe.decode
    if top and not decode.samples:  # a model that is shown frames is ranked only by consensus
        decode = replace(decode, samples=_DRAWS_PER_CANDIDATE * top)
    settings = config.request, decode, recipe.seed
    if is_address(reference):
        if recipe.decode.beam > 1:
            raise InputError("An address has no beam search. Leave out decode.beam.")
        server, is_named = Server(reference, decode), "network" in changes.get("model", {})
        name = config.network if is_named else server.only_model()
        kept = config.request, replace(decode, requests=1, timeout=1), recipe.seed
        load: Any = partial(RemoteModel, server.address, name, *settings)
        return PictureModel(load, features.frames, [server.address, name, *kept], decode.requests)
    recipe = replace(recipe, model=(config := config.pinned()))
    if not has_fast_path(config.folder):
        load = partial(LocalModel, config.folder, *settings)
        return PictureModel(load, features.frames, [config, *settings])
    features, kind = config.feature_set(features), find_method(METHOD).captioner()
    width = read_json(config.folder / "config.json")["text_config"]["hidden_size"]
    model = kind(config, dict.fromkeys(features.streams, width), kind.make_tokenizer(config, ()))
    return SavedModel(model.eval(), recipe, features, (), TrainedOn())


def _settings(reference: str, changes: Tree, set_name: str | None) -> tuple[Recipe, FeatureSet]:
    feature_changes, changes = split_overrides(with_request_in_model(changes), *FEATURE_KEYS)
    for key, _ in flattened(changes):
        if key not in (*_MODEL_FIELDS, "seed") and not key.startswith("decode."):
            raise InputError(
                f"overrides: {key!r} doesn't apply to a model that isn't being trained. "
                "Use style, prompt, model.network, decode.* or frames.*."
            )
    if set_name:
        raise InputError("A pretrained model makes its own features. Leave out --features.")
    tree: Tree = {"method": METHOD, "features": METHOD, "model": {"rank": 0, "neighbours": 0}}
    if reference != METHOD and not is_address(reference):
        if not isinstance(location(reference), Path):
            raise InputError(f"{reference} is in a bucket. Copy the model to a folder.")
        tree["model"]["network"] = reference
    config: Any = parse_recipe(merge(tree, changes), "overrides").model
    rule = config.request.rule
    tree["decode"] = {"max_words": rule.max_words}
    recipe = parse_recipe(merge(tree, changes), "overrides")
    note_unused_beam(recipe, changes)
    if "streams" in feature_changes or "augment" in feature_changes:
        given = dict(flattened(feature_changes))
        if extra := [key for key in given if not re.match(r"frames|streams.tokens.precision", key)]:
            raise InputError(f"overrides: {extra[0]!r} doesn't apply to {reference}. Leave it out.")
    # Keyframes are worth choosing only where there are several.
    wants_keyframes = feature_changes.get("frames", {}).get("method") == "ms-ssim"
    frames = {"frames": {"count": max(rule.frames, 4) if wants_keyframes else rule.frames}}
    return recipe, override_features(load_feature_set(METHOD), merge(frames, feature_changes))
