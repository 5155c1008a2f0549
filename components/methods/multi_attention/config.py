"""The recipe fields of `multi-attention`."""

from dataclasses import dataclass
from typing import Literal

from components.models.config import WordConfig
from components.settings.base import bounded


@dataclass(frozen=True)
class MultiAttentionConfig(WordConfig):
    variant: Literal["base", "base-batch-norm", "stacked", "multi-layer"] = "multi-layer"
    encoder_width: int = bounded(1024, ge=1)  # each way; the decoder is twice as wide
    attention_width: int = bounded(1024, ge=1)
    residual: bool = False  # between the decoder's layers; not in the paper
