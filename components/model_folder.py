"""The model folder: all that captioning needs, and no pickle."""

import hashlib
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
import yaml
from safetensors import SafetensorError
from safetensors.torch import load_model, save_model

from components.errors import InputError
from components.extractors.feature_set import FeatureSet
from components.files import read_json, require_version, write_json
from components.models.captioner import Captioner
from components.models.methods import METHODS
from components.recipe import Recipe, parse_recipe
from components.validation import read_yaml, validate

FORMAT_VERSION = 1
_MANIFEST, _RECIPE, _WEIGHTS = "model.json", "recipe.yaml", "weights.safetensors"


@dataclass(frozen=True)
class _Manifest:
    format_version: int
    widths: dict[str, int]
    features: FeatureSet


@dataclass(frozen=True)
class SavedModel:
    model: Captioner
    recipe: Recipe
    features: FeatureSet

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        save_model(self.model, str(folder / _WEIGHTS))
        self.model.tokenizer.save(folder)
        text = yaml.safe_dump(asdict(self.recipe), sort_keys=False, allow_unicode=True)
        (folder / _RECIPE).write_text(text, encoding="utf-8")
        # Last, since this file is what makes the folder a model.
        manifest = _Manifest(FORMAT_VERSION, self.model.widths, self.features)
        write_json(folder / _MANIFEST, asdict(manifest))

    @classmethod
    def load(cls, folder: Path, device: torch.device) -> "SavedModel":
        if not (folder / _MANIFEST).is_file():
            raise InputError(
                f"{folder} has no {_MANIFEST}. Name a folder that `reelcap train` made."
            )
        tree = read_json(folder / _MANIFEST)
        version = tree.get("format_version") if isinstance(tree, dict) else None
        require_version(version, FORMAT_VERSION, folder / _MANIFEST)
        manifest = validate(_Manifest, tree, str(folder / _MANIFEST))
        recipe = parse_recipe(read_yaml(folder / _RECIPE), str(folder / _RECIPE))
        kind = METHODS[recipe.method]
        model = kind(recipe.model, manifest.widths, kind.load_tokenizer(folder))
        try:
            load_model(model, folder / _WEIGHTS)
        except (SafetensorError, OSError, RuntimeError):
            raise InputError(
                f"{folder / _WEIGHTS} is missing, damaged or doesn't fit {_RECIPE}. "
                "Copy the model folder again."
            ) from None
        return cls(model.to(device).eval(), recipe, manifest.features)

    def require_widths(self, widths: dict[str, int], source: str) -> None:
        if widths != self.model.widths:
            raise InputError(
                f"The model takes streams of widths {self.model.widths}, but {source} gives "
                f"{widths}. Use features from the networks that it was trained on."
            )


def is_model_folder(folder: Path) -> bool:
    return all((folder / name).is_file() for name in (_MANIFEST, _RECIPE, _WEIGHTS))


def weights_digest(folder: Path) -> str:
    with (folder / _WEIGHTS).open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
