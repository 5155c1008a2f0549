"""The `decode` settings of a recipe."""

from dataclasses import dataclass

from components.settings import Settings, bounded


@dataclass(frozen=True)
class DecodeConfig(Settings):
    beam: int = bounded(1, ge=1, le=256)  # 1 is greedy
    max_words: int = bounded(30, ge=1, le=1024)
    length_penalty: float = bounded(1.0, ge=0)  # beams rank by log-probability / tokens**this
