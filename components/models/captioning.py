"""Captioning a set of clips."""

from collections.abc import Iterator
from dataclasses import replace

import torch

from components.data.loaded_clips import LoadedClips
from components.decoding.config import DecodeConfig
from components.models.captioner import Captioner

_ROWS_PER_BATCH = {"cpu": 320, "cuda": 2048}


def generate_captions(
    model: Captioner, clips: LoadedClips, config: DecodeConfig, seed: int = 0
) -> Iterator[str]:
    """It applies no autocast, so that no caption depends on the machine's bf16 support."""
    model.eval()
    config = replace(config, max_words=config.max_words * model.tokenizer.tokens_per_word)
    size = max(1, _ROWS_PER_BATCH[model.device.type] // (config.samples // 4 or config.beam))
    for start in range(0, len(clips), size):
        batch = clips.batch(range(start, min(start + size, len(clips))))
        with torch.inference_mode():
            captions = model.captions(batch, config, seed)
        yield from captions
