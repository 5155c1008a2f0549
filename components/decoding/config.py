"""The `decode` settings of a recipe."""

from dataclasses import dataclass

from components.settings.base import Settings, bounded


@dataclass(frozen=True)
class DecodeConfig(Settings):
    """The `decode` fields of a recipe. A method may add its own in a dataclass based on this."""

    beam: int = bounded(1, ge=1, le=256)  # 1 is greedy
    max_words: int = bounded(30, ge=1, le=1024)
    length_penalty: float = bounded(1.0, ge=0)  # beams rank by log-probability / tokens**this

    samples: int = bounded(0, ge=0, le=4096)  # above 0, consensus among them replaces the search
    sample_temperature: float = bounded(0.7, gt=0)
    neighbour_share: float = bounded(0.9, ge=0, le=1)  # of the vote; the samples have the rest
    novelty_penalty: float = bounded(0.05, ge=0, lt=1)  # for each unknown run of four words
