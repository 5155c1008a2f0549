"""A recipe: a method with its model, training and decoding settings."""

import dataclasses
import functools
import json
from dataclasses import dataclass

from components.decoding.config import DecodeConfig
from components.errors import InputError, suggest
from components.extractors.feature_set import FeatureSet
from components.models.configs import ModelConfig
from components.models.methods import METHODS
from components.settings import Settings, bounded
from components.training.config import TrainConfig
from components.validation import Tree, validate


@dataclass(frozen=True)
class Start(Settings):
    """The model that a training started from, as `--init` named it."""

    model: str
    weights: str  # their hash


@dataclass(frozen=True)
class Recipe(Settings):
    method: str
    features: str = "siglip"
    seed: int = bounded(0, ge=0, lt=2**32)
    model: ModelConfig = ModelConfig()
    train: TrainConfig = TrainConfig()
    decode: DecodeConfig = DecodeConfig()
    init: Start | None = None


def recipe_to_repeat(recipe: Recipe, features: FeatureSet) -> Tree:
    """The recipe with its whole feature set in place of that set's name, as plain data."""
    tree = dataclasses.asdict(recipe) | {"features": dataclasses.asdict(features)}
    return dict(json.loads(json.dumps(tree)))


def parse_recipe(tree: Tree, source: str) -> Recipe:
    method = str(tree.get("method"))
    if method not in METHODS:
        raise InputError(f"{source}: method is {method!r}. {suggest(method, METHODS)}")
    return Recipe(**vars(validate(_typed(method), tree, source)))


@functools.cache
def _typed(method: str) -> type[Recipe]:
    """Which keys `model` and `decode` take depends on the method."""
    model, decode = METHODS[method].config, METHODS[method].decode
    sections = [("model", model, model()), ("decode", decode, decode())]
    return dataclasses.make_dataclass("Recipe", sections, bases=(Recipe,), frozen=True)
