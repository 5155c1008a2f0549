"""The recipe fields of `semantic-guidance`."""

from dataclasses import dataclass
from typing import Literal

from components.models.config import WordConfig, require_whole_heads
from components.settings.base import bounded


@dataclass(frozen=True)
class SemanticGuidanceConfig(WordConfig):
    word_width: int = bounded(300, ge=1)
    block_dropout: float = bounded(0.1, ge=0, lt=1)
    width: int = bounded(1024, ge=1)
    encoder: Literal["transformer", "lstm"] = "transformer"
    activation: Literal["relu", "gelu"] = "relu"  # models that don't name one have ReLU
    heads: int = bounded(16, ge=1)
    encoder_layers: int = bounded(12, ge=1)  # of the Transformer; the LSTM has one
    decoder_layers: int = bounded(2, ge=1)
    residual: bool = False  # between the decoder's layers; not in the paper
    cross_entropy_weight: float = bounded(1.1, gt=0)
    metric_weight: float = bounded(1.0, ge=0)  # 0 is off
    metric_width: int = bounded(1024, ge=1)
    metric_references: int = bounded(4, ge=1)  # n
    init_range: float = bounded(0.08, ge=0)  # 0 keeps PyTorch's initial weights

    def __post_init__(self) -> None:
        if self.encoder == "transformer":
            require_whole_heads(self.width, self.heads)
