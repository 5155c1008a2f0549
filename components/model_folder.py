"""The model folder: all that captioning needs, and no pickle."""

import hashlib
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from pathlib import Path

import torch
import yaml
from safetensors import SafetensorError
from safetensors.torch import load_model, save_model

from components.decoding.captioning import generate_captions
from components.errors import InputError
from components.extractors.feature_set import FeatureSet
from components.files import read_json, require_version, write_json
from components.locations import Location
from components.models.captioner import Captioner
from components.models.methods import METHODS
from components.recipe import Recipe, parse_recipe
from components.settings import digest
from components.training.clips import ClipSet, Room, StreamTable
from components.transfer import copy_folder, local_copy, written_folder
from components.validation import read_yaml, validate

FORMAT_VERSION = 3
_MANIFEST, _RECIPE, _WEIGHTS = "model.json", "recipe.yaml", "weights.safetensors"


@dataclass(frozen=True)
class _Manifest:
    format_version: int
    widths: dict[str, int]
    features: FeatureSet
    timestamps: bool = False  # whether they line its streams up; never in version 1


@dataclass(frozen=True)
class SavedModel:
    model: Captioner
    recipe: Recipe
    features: FeatureSet
    muted: tuple[
        str, ...
    ] = ()  # streams of the model that `features` lacks, and that may be absent

    def save(self, folder: Location) -> None:
        with written_folder(folder, _MANIFEST) as local:
            self._write(local)

    @classmethod
    def load(cls, folder: Location, device: torch.device) -> "SavedModel":
        with local_copy(folder) as local:
            return cls._read(local, device)

    def digest(self) -> str:
        """Of its weights and settings."""
        weights = hashlib.sha256()
        for tensor in self.model.state_dict().values():
            weights.update(tensor.cpu().contiguous().numpy().tobytes())
        corpus, neighbours = getattr(self.model, "corpus", None), self.model.neighbours
        words = self.model.tokenizer.decode(list(range(len(self.model.tokenizer))))
        return digest(
            [
                weights.hexdigest(),
                words,
                corpus and corpus.sentences,
                neighbours and neighbours.captions,
                self.recipe,
                self.muted,
            ]
        )

    def _write(self, folder: Path) -> None:
        save_model(self.model, str(folder / _WEIGHTS))
        self.model.save_files(folder)
        text = yaml.safe_dump(asdict(self.recipe), sort_keys=False, allow_unicode=True)
        (folder / _RECIPE).write_text(text, encoding="utf-8")
        # Last, since this file is what makes the folder a model.
        manifest = _Manifest(
            FORMAT_VERSION, self.model.widths, self.features, self.model.standardise.keeps_seconds
        )
        write_json(folder / _MANIFEST, asdict(manifest))

    @classmethod
    def _read(cls, folder: Path, device: torch.device) -> "SavedModel":
        if not (folder / _MANIFEST).is_file():
            raise InputError(
                f"{folder} has no {_MANIFEST}. Name a folder that `reelcap train` made."
            )
        tree = read_json(folder / _MANIFEST)
        version = tree.get("format_version") if isinstance(tree, dict) else None
        require_version(version, FORMAT_VERSION, folder / _MANIFEST)
        manifest = validate(_Manifest, tree, str(folder / _MANIFEST))
        recipe = parse_recipe(read_yaml(folder / _RECIPE), str(folder / _RECIPE))
        kind = METHODS[recipe.method].captioner()
        model = kind(recipe.model, manifest.widths, kind.load_tokenizer(folder))
        model.standardise.keeps_seconds = manifest.timestamps
        model.load_files(folder)
        try:
            load_model(model, folder / _WEIGHTS)
        except (SafetensorError, OSError, RuntimeError):
            raise InputError(
                f"{folder / _WEIGHTS} is missing, damaged or doesn't fit {_RECIPE}. "
                "Copy the model folder again."
            ) from None
        return cls(model.to(device).eval(), recipe, manifest.features)

    def captions(self, clips: ClipSet) -> Iterator[str]:
        room = Room(self.model.device)
        empty = {
            n: StreamTable([0] * len(clips), self.model.widths[n], (), room) for n in self.muted
        }
        clips = replace(clips, streams=clips.streams | empty)
        return generate_captions(self.model, clips, self.recipe.decode, self.recipe.seed)

    def require_widths(self, widths: dict[str, int], source: str) -> None:
        if widths != {name: w for name, w in self.model.widths.items() if name not in self.muted}:
            raise InputError(
                f"The model takes streams of widths {self.model.widths}, but {source} gives "
                f"{widths}. Use features from the networks that it was trained on."
            )


def copy_model(source: Location, target: Location) -> None:
    copy_folder(source, target, _MANIFEST)


def is_model_folder(folder: Location) -> bool:
    return all((folder / name).is_file() for name in (_MANIFEST, _RECIPE, _WEIGHTS))


def weights_digest(folder: Location) -> str:
    with local_copy(folder / _WEIGHTS) as weights, weights.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()[:16]
