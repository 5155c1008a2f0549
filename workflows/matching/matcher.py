"""The network that compares texts with videos, and the frames that it has seen."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, Self

import torch
from numpy.typing import NDArray

from components.base.errors import InputError
from components.data.clips import Clip, Dataset
from components.data.feature_set import FeatureSet
from components.extractors.weights import pinned
from components.matching.frames import ClipFrames, as_match
from components.matching.rivals import RIVALS, shipped_vectors
from components.matching.text_encoder import has_text_tower
from components.settings.trees import Tree
from infra.stores.feature_store import read_entries
from workflows.config.presets import override_features
from workflows.features.extraction import ensure_features
from workflows.features.stored import StoredDataset
from workflows.matching.default_set import default_set
from workflows.matching.texts import TextVectors


class Matcher:
    """It uses the first image stream of the set whose network also reads text."""

    @classmethod
    def for_clips(cls, clips: Iterable[Clip], named: FeatureSet | None, changes: Tree) -> Self:
        """The changes are the user's overrides, of the named set or else of the default one."""
        features = named or default_set(clip.footage for clip in clips if clip.footage)
        return cls(override_features(features, changes))

    def __init__(self, features: FeatureSet) -> None:
        images = {name: s for name, s in features.streams.items() if s.kind == "image"}
        plain = replace(features, augment=0, training_frames=None)
        streams = pinned(replace(plain, streams=images)).streams if images else {}
        if not (name := next((n for n, stream in streams.items() if has_text_tower(stream)), "")):
            raise InputError(
                f"{features.name} has no image stream from a network that also reads text, such as "
                "SigLIP or CLIP. Use --features siglip, or import the features with --network."
            )
        self.features, self._stream = replace(plain, streams={name: streams[name]}), name
        self.texts = TextVectors(streams[name])

    def stored_frames(self, dataset: Dataset) -> tuple[StoredDataset, ClipFrames | None]:
        """Extracts what is missing. The frames are those of `data.clips`, if there are any."""
        data = ensure_features(dataset, dataset.clips, self.features)
        entries = [entry for split in data.splits.values() for entry in split.entries[self._stream]]
        if not entries:
            return data, None
        values = ((position, found.values) for position, found in read_entries(entries))
        return data, self.frames([entry.steps for entry in entries], values, entries[0].width)

    def frames(
        self, counts: Sequence[int], clips: Iterable[tuple[int, NDArray[Any]]], width: int
    ) -> ClipFrames:
        shipped = shipped_vectors(self.features.streams[self._stream])
        if (rivals := self.texts.stored(RIVALS) if shipped is None else shipped).shape[1] != width:
            raise InputError(
                f"The features in {self.features.name} are {width} wide, and their network's texts "
                f"{rivals.shape[1]}. Import them again with the right --network."
            )
        return ClipFrames(counts, clips, rivals)

    def matches(
        self, frames: ClipFrames, clips: Sequence[int], texts: Sequence[str]
    ) -> list[float]:
        """Returns how well each text fits the clip at that position."""
        return as_match(frames.fits_of_pairs(torch.tensor(clips), self.texts.stored(texts)))
