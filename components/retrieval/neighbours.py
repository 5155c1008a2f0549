"""Training clips and their captions, kept so that a new clip can borrow from those like it.

A clip's weights over them are kernel ridge regression's. Unlike the nearest few, these count ten
near copies of one scene as one, and subtract what neighbours have that the clip lacks.
"""

import functools
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor
from torch.nn.functional import normalize

from components.errors import InputError
from components.extractors.feature_set import role_of
from components.files import read_json, require_version, write_json
from components.metrics.expected_cider import ExpectedCider
from components.models.batch import Batch, Steps
from components.models.joining import mean_over_steps
from components.text.tokens import tokenize
from components.training.clips import ClipSet

FORMAT_VERSION = 1
_CAPTIONS, _TENSORS = "neighbours.json", "neighbours.safetensors"
_CLIPS_PER_CHUNK = 256
_RIDGE = 0.1
_SIDE_STREAM_WEIGHT = 0.3  # beside an image stream's 1
_SAME_CLIP = 0.9999


@dataclass(eq=False)
class Neighbours:
    ids: list[str]
    captions: list[list[str]]
    centre: Tensor  # (all streams' widths,)
    keys: Tensor  # (clips, all streams' widths)
    precision: Tensor  # (clips, clips): the inverse of the ridged kernel

    @classmethod
    def of(cls, training: ClipSet, most: int) -> Self:
        rows = np.linspace(0, len(training) - 1, min(len(training), most)).round().astype(int)
        chunks = np.array_split(rows, 1 + len(rows) // _CLIPS_PER_CHUNK)
        means = [_means(training.batch(chunk.tolist()).streams) for chunk in chunks]
        streams = {name: torch.cat([own[name] for own in means]).cpu() for name in means[0]}
        centre = torch.cat([own.sum(0) / own.any(1).sum().clamp(min=1) for own in streams.values()])
        keys = _keys(streams, centre)
        ridged = _kernel(keys @ keys.T).double() + _RIDGE * torch.eye(len(keys))
        precision = torch.cholesky_inverse(torch.linalg.cholesky(ridged)).float().contiguous()
        captions = [list(training.references[row]) for row in rows]
        return cls([training.ids[row] for row in rows], captions, centre, keys, precision)

    def weights(self, batch: Batch, by_id: bool = False) -> Tensor:
        """(batch's clips, kept clips), each row summing to 1. No clip borrows from itself.

        by_id: in training, where an augmented view doesn't have its clip's features.
        """
        means = _means(batch.streams)
        device = next(iter(means.values())).device
        self.centre, self.keys, self.precision = (
            own.to(device) for own in (self.centre, self.keys, self.precision)
        )
        with torch.autocast(device.type, enabled=False):
            cosines = _keys(means, self.centre) @ self.keys.T
            weights, (nearest, own) = _kernel(cosines) @ self.precision, cosines.max(1)
        own = own.where(nearest > _SAME_CLIP, -1)
        if by_id:
            own = torch.tensor([self._rows.get(id_, -1) for id_ in batch.clip_ids], device=device)
        others = torch.arange(len(self.keys), device=device) != own[:, None]
        # What the regression would give without that clip, in closed form.
        left_out = weights.gather(1, own.clamp(min=0)[:, None]) / self.precision[own, own, None]
        weights = (weights - (own >= 0)[:, None] * left_out * self.precision[own]) * others
        # Whatever weight is left goes to all alike, so a clip like none gets the average caption.
        spare = (1 - weights.sum(1, keepdim=True)) / others.sum(1, keepdim=True).clamp(min=1)
        return weights + spare * others

    @functools.cached_property
    def cider(self) -> ExpectedCider:
        return ExpectedCider([list(map(tokenize, own)) for own in self.captions])

    def save(self, folder: Path) -> None:
        tensors = {name: getattr(self, name).cpu() for name in ("centre", "keys", "precision")}
        save_file(tensors, folder / _TENSORS)
        stored = {"format_version": FORMAT_VERSION, "ids": self.ids, "captions": self.captions}
        write_json(folder / _CAPTIONS, stored)

    @classmethod
    def load(cls, folder: Path) -> Self:
        stored = read_json(folder / _CAPTIONS)
        require_version(stored.get("format_version"), FORMAT_VERSION, folder / _CAPTIONS)
        try:
            tensors = {name: own.clone() for name, own in load_file(folder / _TENSORS).items()}
        except (SafetensorError, OSError):
            raise InputError(
                f"{folder / _TENSORS} is missing or damaged. Copy the model folder again."
            ) from None
        return cls(stored["ids"], stored["captions"], **tensors)

    def __deepcopy__(self, _: Any) -> Self:
        return self  # copies of a model share it

    @functools.cached_property
    def _rows(self) -> dict[str, int]:
        return {id_: row for row, id_ in enumerate(self.ids)}


def _means(streams: dict[str, Steps]) -> dict[str, Tensor]:
    """By name, in a fixed order. Zero where a clip lacks the stream."""
    return {
        name: mean_over_steps(steps._replace(values=normalize(steps.values, dim=-1)))
        for name, steps in sorted(streams.items())
    }


def _keys(means: dict[str, Tensor], centre: Tensor) -> Tensor:
    """Unit vectors, whose product is a weighted mean of the streams' cosines."""
    centres, parts = centre.split([own.shape[1] for own in means.values()]), []
    for (name, mean), own_centre in zip(means.items(), centres, strict=True):
        weight = 1.0 if role_of(name) == "image" else _SIDE_STREAM_WEIGHT
        parts.append(weight**0.5 * normalize(mean - own_centre) * mean.any(1, keepdim=True))
    return normalize(torch.cat(parts, dim=1))


def _kernel(cosines: Tensor) -> Tensor:
    return (cosines - 1).exp()
