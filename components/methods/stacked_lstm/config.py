"""The recipe fields of `stacked-lstm`."""

from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

from components.models.config import WordConfig
from components.settings.base import bounded


@dataclass(frozen=True)
class StackedLSTMConfig(WordConfig):
    word_width: int = bounded(100, ge=1)
    width: int = bounded(512, ge=1)
    layers: int = bounded(2, ge=1)
    cross_entropy_share: float = bounded(0.1, ge=0, le=1)  # λ; the rest is the squared error's
    squared_error: Literal["words", "video"] = "words"
    residual: bool = False  # from the frames to the encoder's output; not in the paper

    def remarks(self, streams: Collection[str]) -> list[str]:
        if self.squared_error == "video" and self.cross_entropy_share == 1:
            return ["model.squared_error has no effect with model.cross_entropy_share=1."]
        return []

    def __post_init__(self) -> None:
        if self.squared_error == "video" and self.cross_entropy_share == 0:
            raise ValueError(
                "model.squared_error=video alone teaches no words. "
                "Set model.cross_entropy_share above 0."
            )
