"""A trained model with its settings, and its way into and out of a model folder."""

import hashlib
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import torch
from safetensors import SafetensorError

from components.base.digest import digest
from components.base.errors import InputError
from components.data.candidate import Candidate
from components.data.feature_set import FeatureSet
from components.data.loaded_clips import FeatureMemory, LoadedClips, StreamTable
from components.io.files import damaged
from components.io.locations import Location
from components.io.transfer import local_copy
from components.methods.registry import find_method
from components.model_folder.folder import (
    WEIGHTS,
    Description,
    require_intact,
    whole_model,
    written_model,
)
from components.model_folder.recipe import Recipe
from components.model_folder.trained_on import TrainedOn
from components.models.captioner import Captioner
from components.models.captioning import generate_candidates, generate_captions
from components.text.vocabulary import SpacedVocabulary, Vocabulary


@dataclass(frozen=True)
class SavedModel:
    model: Captioner
    recipe: Recipe
    features: FeatureSet
    muted: tuple[str, ...] = ()  # streams that may be absent, and that `features` lacks
    trained_on: TrainedOn | None = None  # a model folder of version 4 doesn't say

    def save(self, folder: Location) -> None:
        with written_model(folder) as local:
            self._write(local)

    @classmethod
    def load(
        cls, folder: Location, device: torch.device, recipe: Recipe | None = None
    ) -> "SavedModel":
        """A recipe, which must suit its weights, takes the place of its own."""
        with local_copy(whole_model(folder)) as local:
            require_intact(local)
            return cls._read(local, device, recipe)

    def digest(self) -> str:
        """Returns a hash of all that shapes its captions, given the features."""
        weights = hashlib.sha256()
        for tensor in self.model.state_dict().values():
            weights.update(tensor.cpu().contiguous().numpy().tobytes())
        assets, neighbours = self.model.assets, self.model.neighbours
        words = self.model.tokenizer.decode(list(range(len(self.model.tokenizer))))
        return digest(
            [
                weights.hexdigest(),
                words,
                assets and assets.sentences,
                find_method(self.recipe.method).revision,
                neighbours
                and [zlib.crc32(array.data) for array in neighbours.cider.arrays.values()],
                self.recipe,
                self.muted,
            ]
        )

    def _write(self, folder: Path) -> None:
        try:
            self.model.save_weights(folder / WEIGHTS)
            self.model.save_files(folder)
        except SafetensorError as error:  # which is how it reports a full disk
            raise OSError(str(error)) from None
        (self.trained_on or TrainedOn()).save(folder)
        timestamps = self.model.standardise.keeps_seconds
        Description(self.recipe, self.features, self.model.widths, timestamps).write(folder)

    @classmethod
    def _read(cls, folder: Path, device: torch.device, recipe: Recipe | None) -> "SavedModel":
        own, features, widths, timestamps, version = Description.read(folder)
        recipe = recipe or own
        kind = find_method(recipe.method).captioner()
        tokenizer = kind.load_tokenizer(folder, recipe.model)
        if version == 4 and isinstance(tokenizer, Vocabulary):
            tokenizer = SpacedVocabulary(tokenizer.words)
        model = kind(recipe.model, widths, tokenizer)
        model.standardise.keeps_seconds = timestamps
        try:
            model.load_files(folder)
            model.load_weights(folder / WEIGHTS)
        except (SafetensorError, OSError, RuntimeError):
            raise damaged(folder, "Copy the model folder again.") from None
        if not model.standardise.scale.all():  # version 4 has no checksums, but this is never 0
            raise damaged(folder / WEIGHTS, "Copy the model folder again.")
        trained_on = TrainedOn.load(folder) if version > 4 else None
        return cls(model.to(device).eval(), recipe, features, (), trained_on)

    def captions(self, clips: LoadedClips) -> Iterator[str]:
        recipe = self.recipe
        return generate_captions(self.model, self.with_muted(clips), recipe.decode, recipe.seed)

    def candidates(self, clips: LoadedClips, count: int) -> Iterator[list[Candidate]]:
        decode, seed = self.recipe.decode, self.recipe.seed
        return generate_candidates(self.model, self.with_muted(clips), decode, seed, count)

    def with_muted(self, clips: LoadedClips) -> LoadedClips:
        """Returns the clips with every stream that the model takes, the muted ones empty."""
        memory = FeatureMemory(self.model.device)
        empty = {
            n: StreamTable([0] * len(clips), self.model.widths[n], (), memory) for n in self.muted
        }
        return replace(clips, streams=clips.streams | empty)

    def require_widths(self, widths: dict[str, int], source: str) -> None:
        if widths != {name: w for name, w in self.model.widths.items() if name not in self.muted}:
            raise InputError(
                f"The model takes streams of widths {self.model.widths}, but {source} gives "
                f"{widths}. Use features from the networks that it was trained on."
            )
