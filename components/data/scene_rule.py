"""How long the scenes of a video may be."""

from dataclasses import dataclass

from components.settings.base import Settings, bounded


@dataclass(frozen=True)
class SceneRule(Settings):
    shortest_seconds: float = bounded(0.5, ge=0.1)
    longest_seconds: float = bounded(15.0, gt=0)
    join: bool = True  # neighbours that get the same caption become one row

    def __post_init__(self) -> None:
        if self.longest_seconds < 2 * self.shortest_seconds:
            raise ValueError(
                "A scene that is too long is divided, so scenes.longest_seconds must be at "
                "least twice scenes.shortest_seconds. Change one of the two."
            )
