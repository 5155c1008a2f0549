"""Captioning a set of clips."""

from collections.abc import Iterator

import torch

from components.decoding.config import DecodeConfig
from components.models.captioner import Captioner
from components.training.clips import ClipSet

_ROWS_PER_BATCH = {"cpu": 320, "cuda": 2048}


def generate_captions(
    model: Captioner, clips: ClipSet, config: DecodeConfig, seed: int = 0
) -> Iterator[str]:
    """In fp32 everywhere, so that a caption doesn't depend on the machine's bf16 support."""
    model.eval()
    size = max(1, _ROWS_PER_BATCH[model.device.type] // config.beam)
    for start in range(0, len(clips), size):
        with torch.inference_mode():
            captions = model.generate(
                clips.batch(range(start, min(start + size, len(clips)))), config, seed
            )
        yield from captions
