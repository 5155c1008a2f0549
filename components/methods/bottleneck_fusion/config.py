"""The recipe fields of `bottleneck-fusion`."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from components.data.feature_set import role_of
from components.models.config import WordConfig, require_whole_heads
from components.settings.base import bounded


@dataclass(frozen=True)
class BottleneckFusionConfig(WordConfig):
    word_width: int = bounded(512, ge=1)
    dropout: float = bounded(0.1, ge=0, lt=1)  # on features, words and the decoder's output
    block_dropout: float = bounded(0.1, ge=0, lt=1)
    width: int = bounded(512, ge=1)
    heads: int = bounded(8, ge=1)
    encoder_layers: int = bounded(4, ge=0)  # with none, it is a plain Transformer decoder
    decoder_layers: int = bounded(2, ge=1)
    fusion_layer: int = bounded(3, ge=1)  # the first late layer, counted from 1
    bottlenecks: int = bounded(2, ge=0)  # B
    late_attention: Literal["cross", "self"] = "cross"

    def __post_init__(self) -> None:
        require_whole_heads(self.width, self.heads)
        if self.fusion_layer > self.encoder_layers > 0:
            raise ValueError(
                f"model.fusion_layer is {self.fusion_layer}, but the encoder has "
                f"{self.encoder_layers} layers. Lower it, or raise model.encoder_layers."
            )

    def remarks(self, streams: Collection[str]) -> list[str]:
        if len(roles := {role_of(name) for name in streams}) == 1 and self.encoder_layers:
            return [
                f"There is only the {roles.pop()} stream, so nothing is fused: model.bottlenecks, "
                "model.fusion_layer and model.late_attention have no effect."
            ]
        is_last = self.fusion_layer == self.encoder_layers
        if is_last and self.bottlenecks and self.late_attention == "self":
            return [
                "The bottleneck is filled in the encoder's last layer, so neither stream reads "
                "what the other put there. Lower model.fusion_layer."
            ]
        return []
