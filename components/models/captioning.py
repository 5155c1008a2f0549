"""Captioning a set of clips."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import torch

from components.data.batch import Batch
from components.data.candidate import Candidate, best_distinct
from components.data.loaded_clips import LoadedClips
from components.decoding.config import DecodeConfig
from components.models.captioner import Captioner

_ROWS_PER_BATCH = {"cpu": 320, "cuda": 2048}


def generate_captions(
    model: Captioner, clips: LoadedClips, config: DecodeConfig, seed: int = 0
) -> Iterator[str]:
    return _in_batches(model, model.captions, clips, config, seed)


def generate_candidates(
    model: Captioner, clips: LoadedClips, config: DecodeConfig, seed: int, count: int
) -> Iterator[list[Candidate]]:
    """Yields up to `count` captions for each clip. A narrower beam is widened to that."""
    found = _in_batches(
        model, model.candidates, clips, replace(config, beam=max(config.beam, count)), seed
    )
    return (best_distinct(ranked, count) for ranked in found)


def _in_batches[T](
    model: Captioner,
    write: Callable[[Batch, DecodeConfig, int], list[T]],
    clips: LoadedClips,
    config: DecodeConfig,
    seed: int,
) -> Iterator[T]:
    """It applies no autocast, so that no caption depends on the machine's bf16 support."""
    model.eval()
    config = replace(config, max_words=config.max_words * model.tokenizer.tokens_per_word)
    size = max(1, _ROWS_PER_BATCH[model.device.type] // (config.samples // 4 or config.beam))
    for start in range(0, len(clips), size):
        batch = clips.batch(range(start, min(start + size, len(clips))))
        with torch.inference_mode():
            written = write(batch, config, seed)
        yield from written
