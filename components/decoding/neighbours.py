"""What is kept of the training clips, so that a new clip can borrow from those like it.

That is their mean features, and the statistics of words and phrases that several of them share.
No caption and no clip's name is stored, since sharing a model would share those.

A clip's weights over them are kernel ridge regression's. Unlike the nearest few, these count ten
near copies of one scene as one, and subtract what neighbours have that the clip lacks.
"""

import functools
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import torch
from numpy.typing import NDArray
from safetensors.numpy import load_file, save_file
from torch import Tensor
from torch.nn.functional import normalize

from components.base.progress import note_once
from components.data.batch import Batch, Steps
from components.data.feature_set import role_of
from components.data.loaded_clips import LoadedClips
from components.io.files import read_record, write_record
from components.layers.joining import mean_over_steps
from components.metrics.expected_cider import ExpectedCider
from components.text.vocabulary import Tokenizer

FORMAT_VERSION = 2
LEAST_CLIPS = 3  # that must share a word or a phrase, or it is forgotten
_WORDS, _ARRAYS = "neighbours.json", "neighbours.safetensors"
_GEOMETRY = ("centre", "keys", "precision")
_CLIPS_PER_CHUNK = 256
_RIDGE = 0.1
_SIDE_STREAM_WEIGHT = 0.3  # beside an image stream's 1
_SAME_CLIP = 0.9999


@dataclass(eq=False)
class Neighbours:
    cider: ExpectedCider
    token_shares: NDArray[np.float32]  # rows of a clip, a token, and the share of captions with it
    centre: Tensor  # (all streams' widths,)
    keys: Tensor  # (clips, all streams' widths)
    precision: Tensor  # (clips, clips): the inverse of the ridged kernel
    ids: Sequence[str] = ()  # known only during training

    @classmethod
    def from_clips(cls, training: LoadedClips, most: int, tokenizer: Tokenizer) -> Self:
        rows = kept_rows(len(training), most)
        chunks = np.array_split(rows, 1 + len(rows) // _CLIPS_PER_CHUNK)
        means = [_means(training.batch(chunk.tolist()).streams) for chunk in chunks]
        streams = {name: torch.cat([chunk[name] for chunk in means]).cpu() for name in means[0]}
        centre = torch.cat(
            [mean.sum(0) / mean.any(1).sum().clamp(min=1) for mean in streams.values()]
        )
        keys = _keys(streams, centre)
        ridged = _kernel(keys @ keys.T).double() + _RIDGE * torch.eye(len(keys))
        precision = torch.cholesky_inverse(torch.linalg.cholesky(ridged)).float().contiguous()
        statistics = _statistics([training.references[row] for row in rows], tokenizer, LEAST_CLIPS)
        return cls(*statistics, centre, keys, precision, [training.ids[row] for row in rows])

    def cosines(self, batch: Batch) -> Tensor:
        """Returns (batch's clips, kept clips). What it keeps moves to the batch's device."""
        means = _means(batch.streams)
        device = next(iter(means.values())).device
        self.centre, self.keys, self.precision = (
            tensor.to(device) for tensor in (self.centre, self.keys, self.precision)
        )
        with torch.autocast(device.type, enabled=False):
            return _keys(means, self.centre) @ self.keys.T

    def weights(self, batch: Batch, by_id: bool = False) -> Tensor:
        """Returns (batch's clips, kept clips), with rows that sum to 1.

        No clip borrows from itself.

        Use `by_id` in training, where an augmented view doesn't have its clip's features.
        """
        cosines = self.cosines(batch)
        device = cosines.device
        with torch.autocast(device.type, enabled=False):
            weights, (nearest, itself) = _kernel(cosines) @ self.precision, cosines.max(1)
        itself = itself.where(nearest > _SAME_CLIP, -1)
        if by_id:
            rows = [self._rows.get(id_, -1) for id_ in batch.clip_ids]
            itself = torch.tensor(rows).to(device, non_blocking=True)
        others = torch.arange(len(self.keys), device=device) != itself[:, None]
        # What the regression would give without that clip, in closed form.
        left_out = (
            weights.gather(1, itself.clamp(min=0)[:, None]) / self.precision[itself, itself, None]
        )
        weights = (weights - (itself >= 0)[:, None] * left_out * self.precision[itself]) * others
        # Whatever weight is left goes to all alike, so a clip like none gets the average caption.
        spare = (1 - weights.sum(1, keepdim=True)) / others.sum(1, keepdim=True).clamp(min=1)
        return weights + spare * others

    def save(self, folder: Path) -> None:
        geometry = {name: getattr(self, name).cpu().numpy() for name in _GEOMETRY}
        save_file(geometry | self.cider.arrays | {"tokens": self.token_shares}, folder / _ARRAYS)
        write_record(folder / _WORDS, FORMAT_VERSION, {"words": self.cider.words})

    @classmethod
    def load(cls, folder: Path, tokenizer: Tokenizer) -> Self:
        stored = read_record(folder / _WORDS, range(1, FORMAT_VERSION + 1), "Copy it again.")
        arrays = load_file(folder / _ARRAYS)
        geometry: Any = [torch.tensor(arrays.pop(name)) for name in _GEOMETRY]
        if stored["format_version"] == FORMAT_VERSION:
            tokens = arrays.pop("tokens")
            return cls(ExpectedCider(stored["words"], arrays), tokens, *geometry)
        note_once(
            f"This model is from reelcap 0.4.0, and its {_WORDS} holds its training captions. "
            "Train it again before you share it."
        )
        return cls(*_statistics(stored["captions"], tokenizer, 1), *geometry)

    def __deepcopy__(self, _: Any) -> Self:
        return self  # copies of a model share it

    @functools.cached_property
    def _rows(self) -> dict[str, int]:
        return {id_: row for row, id_ in enumerate(self.ids)}


def kept_rows(clips: int, most: int) -> NDArray[np.int64]:
    """Returns which of so many training clips are kept."""
    return np.linspace(0, clips - 1, min(clips, most)).round().astype(np.int64)


def _statistics(
    captions: Sequence[Sequence[str]], tokenizer: Tokenizer, least_clips: int
) -> tuple[ExpectedCider, NDArray[np.float32]]:
    uses = [Counter(t for text in clip for t in set(tokenizer.encode(text))) for clip in captions]
    clips_with = Counter(token for counts in uses for token in counts)
    shares = [
        (row, token, times / len(captions[row]))
        for row, counts in enumerate(uses)
        for token, times in sorted(counts.items())
        if clips_with[token] >= least_clips
    ]
    words = [list(map(tokenizer.words_of, clip)) for clip in captions]
    cider = ExpectedCider.from_captions(words, least_clips)
    return cider, np.array(shares, np.float32).reshape(-1, 3)


def _means(streams: dict[str, Steps]) -> dict[str, Tensor]:
    """By name, in a fixed order. Zero where a clip lacks the stream."""
    return {
        name: mean_over_steps(steps._replace(values=normalize(steps.values, dim=-1)))
        for name, steps in sorted(streams.items())
    }


def _keys(means: dict[str, Tensor], centre: Tensor) -> Tensor:
    """Unit vectors, whose product is a weighted mean of the streams' cosines."""
    centres, parts = centre.split([mean.shape[1] for mean in means.values()]), []
    for (name, mean), own_centre in zip(means.items(), centres, strict=True):
        weight = 1.0 if role_of(name) == "image" else _SIDE_STREAM_WEIGHT
        parts.append(weight**0.5 * normalize(mean - own_centre) * mean.any(1, keepdim=True))
    return normalize(torch.cat(parts, dim=1))


def _kernel(cosines: Tensor) -> Tensor:
    return (cosines - 1).exp()
