"""The model folder: all that captioning needs, and no pickle."""

import hashlib
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import NamedTuple

import yaml

from components.errors import InputError
from components.extractors.feature_set import FeatureSet
from components.files import read_json, require_version, write_json
from components.locations import Location
from components.recipe import Recipe, parse_recipe
from components.transfer import copy_folder, local_copy
from components.validation import read_yaml, validate

FORMAT_VERSION = 4
MANIFEST, RECIPE, WEIGHTS = "model.json", "recipe.yaml", "weights.safetensors"


@dataclass(frozen=True)
class _Manifest:
    format_version: int
    widths: dict[str, int]
    features: FeatureSet
    timestamps: bool = False  # whether they line its streams up; never in version 1


class Description(NamedTuple):
    """All but the weights and words."""

    recipe: Recipe
    features: FeatureSet
    widths: dict[str, int]
    timestamps: bool

    def write(self, folder: Path) -> None:
        text = yaml.safe_dump(asdict(self.recipe), sort_keys=False, allow_unicode=True)
        (folder / RECIPE).write_text(text, encoding="utf-8")
        # Last, since this file is what makes the folder a model.
        manifest = _Manifest(FORMAT_VERSION, self.widths, self.features, self.timestamps)
        write_json(folder / MANIFEST, asdict(manifest))

    @classmethod
    def read(cls, folder: Location) -> "Description":
        if not (folder / MANIFEST).is_file():
            raise InputError(
                f"{folder} has no {MANIFEST}. Name a folder that `reelcap train` made."
            )
        tree = read_json(folder / MANIFEST)
        version = tree.get("format_version") if isinstance(tree, dict) else None
        require_version(version, FORMAT_VERSION, folder / MANIFEST)
        manifest = validate(_Manifest, tree, str(folder / MANIFEST))
        recipe = parse_recipe(read_yaml(folder / RECIPE), str(folder / RECIPE))
        return cls(recipe, manifest.features, manifest.widths, manifest.timestamps)


def copy_model(source: Location, target: Location) -> None:
    copy_folder(source, target, MANIFEST)


def is_model_folder(folder: Location) -> bool:
    return all((folder / name).is_file() for name in (MANIFEST, RECIPE, WEIGHTS))


def weights_digest(folder: Location) -> str:
    with local_copy(folder / WEIGHTS) as weights, weights.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
