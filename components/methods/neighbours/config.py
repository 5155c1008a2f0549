"""The recipe fields of `neighbours`."""

from collections.abc import Collection
from dataclasses import dataclass

from components.models.config import MOST_NEIGHBOURS, USUAL_NEIGHBOURS, ModelConfig
from components.settings.base import bounded


@dataclass(frozen=True)
class NeighboursConfig(ModelConfig):
    neighbours: int = bounded(USUAL_NEIGHBOURS, ge=1, le=MOST_NEIGHBOURS)
    nearest: int = bounded(8, ge=1, le=256)  # the clips whose captions compete and vote

    def remarks(self, streams: Collection[str]) -> list[str]:
        return ["This model's folder holds your training captions. Sharing it shares them."]
