"""A trained model with its settings, and its way into and out of a model folder."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from safetensors import SafetensorError
from safetensors.torch import load_model, save_model

from components.decoding.captioning import generate_captions
from components.errors import InputError
from components.extractors.feature_set import FeatureSet
from components.locations import Location
from components.model_folder import MANIFEST, RECIPE, WEIGHTS, Description
from components.models.captioner import Captioner
from components.models.methods import METHODS
from components.recipe import Recipe
from components.settings import digest
from components.training.clips import ClipSet, Room, StreamTable
from components.transfer import local_copy, written_folder


@dataclass(frozen=True)
class SavedModel:
    model: Captioner
    recipe: Recipe
    features: FeatureSet
    muted: tuple[str, ...] = ()  # streams that may be absent, and that `features` lacks

    def save(self, folder: Location) -> None:
        with written_folder(folder, MANIFEST) as local:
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
        save_model(self.model, str(folder / WEIGHTS))
        self.model.save_files(folder)
        timestamps = self.model.standardise.keeps_seconds
        Description(self.recipe, self.features, self.model.widths, timestamps).write(folder)

    @classmethod
    def _read(cls, folder: Path, device: torch.device) -> "SavedModel":
        recipe, features, widths, timestamps = Description.read(folder)
        kind = METHODS[recipe.method].captioner()
        model = kind(recipe.model, widths, kind.load_tokenizer(folder))
        model.standardise.keeps_seconds = timestamps
        model.load_files(folder)
        try:
            load_model(model, folder / WEIGHTS)
        except (SafetensorError, OSError, RuntimeError):
            raise InputError(
                f"{folder / WEIGHTS} is missing, damaged or doesn't fit {RECIPE}. "
                "Copy the model folder again."
            ) from None
        return cls(model.to(device).eval(), recipe, features)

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
