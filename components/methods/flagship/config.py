"""The recipe fields of `flagship`."""

from dataclasses import dataclass

from components.models.config import MOST_NEIGHBOURS, USUAL_NEIGHBOURS, WordConfig
from components.settings.base import bounded


@dataclass(frozen=True)
class FlagshipConfig(WordConfig):
    neighbours: int = bounded(USUAL_NEIGHBOURS, ge=0, le=MOST_NEIGHBOURS)
    width: int = bounded(256, ge=1)
    feature_dropout: float = bounded(0.5, ge=0, lt=1)
    step_dropout: float = bounded(0.5, ge=0, lt=1)  # of whole frames, before their mean
    guidance: bool = True
    guidance_dropout: float = bounded(0.2, ge=0, lt=1)

    def __post_init__(self) -> None:
        if self.guidance and self.neighbours == 0:
            raise ValueError("guidance comes from model.neighbours. Set model.guidance=false too.")
