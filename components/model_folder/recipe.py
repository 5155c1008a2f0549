"""A recipe: a method with its model, training and decoding settings."""

import dataclasses
import functools
import json
from dataclasses import dataclass
from typing import Any

from components.data.feature_set import FeatureSet
from components.decoding.config import DecodeConfig
from components.methods.registry import find_method
from components.models.config import ModelConfig
from components.settings.base import Settings, bounded
from components.settings.trees import Tree
from components.settings.validation import validate
from components.training.config import TrainConfig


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
    """Returns the recipe with its whole feature set in place of that set's name, as plain data."""
    tree = dataclasses.asdict(recipe) | {"features": dataclasses.asdict(features)}
    return dict(json.loads(json.dumps(tree)))


def parse_recipe(tree: Tree, source: str) -> Recipe:
    method = find_method(str(tree.get("method")), source)
    kinds: Any = method.config, method.decode
    return Recipe(**vars(validate(_typed(*kinds), tree, source)))


@functools.cache
def _typed(model: type[ModelConfig], decode: type[DecodeConfig]) -> type[Recipe]:
    """Which keys `model` and `decode` take depends on the method."""
    sections = [("model", model, model()), ("decode", decode, decode())]
    return dataclasses.make_dataclass("Recipe", sections, bases=(Recipe,), frozen=True)
