"""Training batches: a few captions of each of several clips."""

import math
from collections.abc import Callable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from components.data.batch import CaptionedBatch, Captions
from components.data.loaded_clips import LoadedClips
from components.text.vocabulary import Tokenizer
from components.training.config import TrainConfig

Group = NDArray[np.int64]  # captions of one clip


class CaptionBatches:
    """An epoch's order follows from its seed alone, so every worker knows every worker's share."""

    def __init__(
        self,
        clips: LoadedClips,
        tokenizer: Tokenizer,
        config: TrainConfig,
        admits: Callable[[str], bool],
    ) -> None:
        self._clips = clips
        cut = config.cut_words and config.cut_words * tokenizer.tokens_per_word
        encoded = [
            (position, [tokenizer.start, *tokenizer.encode(caption)[:cut], tokenizer.end])
            for position, captions in enumerate(clips.references)
            for caption in filter(admits, captions)
        ]
        self._prompts = [
            prompt
            for captions, prompts in zip(clips.references, clips.prompts, strict=False)
            for caption, prompt in zip(captions, prompts, strict=True)
            if admits(caption)
        ]
        self._clip = np.array([position for position, _ in encoded], np.int64)
        self._lengths = np.array([len(tokens) - 1 for _, tokens in encoded], np.int64)
        self._tokens = np.full((len(encoded), self._lengths.max(initial=0) + 1), tokenizer.end)
        for row, (_, tokens) in enumerate(encoded):
            self._tokens[row, : len(tokens)] = tokens

        group_size = min(config.captions_per_clip, config.batch_captions)
        place_in_clip = np.arange(len(encoded)) - np.searchsorted(self._clip, self._clip)
        self._group_starts = np.flatnonzero(place_in_clip % group_size == 0)
        # Counted from the captions, so that clips with one caption each still fill a step.
        steps = max(math.ceil(len(encoded) / config.batch_captions), config.least_steps_per_epoch)
        if config.batch_clips:
            steps = max(steps, math.ceil(len(self._group_starts) / config.batch_clips))
        self.steps_per_epoch = min(steps, len(self._group_starts))

    def epoch(self, seed: Sequence[int]) -> list[list[Group]]:
        """Returns the groups of each step. Every caption is in exactly one."""
        random = np.random.default_rng(seed)
        shuffled = np.lexsort((random.random(len(self._clip)), self._clip))
        groups = np.split(shuffled, self._group_starts[1:])
        steps = np.array_split(random.permutation(len(groups)), self.steps_per_epoch)
        return [[groups[number] for number in step] for step in steps]

    def token_count(self, groups: Sequence[Group]) -> int:
        return int(self._lengths[np.concatenate(groups)].sum())

    def batch(self, groups: Sequence[Group], device: torch.device, view: int = 0) -> CaptionedBatch:
        rows = np.concatenate(groups)
        rows = rows[np.argsort(-self._lengths[rows], kind="stable")]
        positions, clip_rows = np.unique(self._clip[rows], return_inverse=True)
        lengths = self._lengths[rows]
        captions = Captions(
            torch.from_numpy(self._tokens[rows, : lengths[0] + 1]).to(device, non_blocking=True),
            torch.from_numpy(lengths),
            torch.from_numpy(clip_rows).to(device, non_blocking=True),
        )
        clips = self._clips.batch(positions.tolist(), view)
        references = [self._clips.references[position] for position in positions]
        prompts = [self._prompts[row] for row in rows] if self._prompts else ()
        return CaptionedBatch(clips.clip_ids, clips.streams, captions, references, prompts)
