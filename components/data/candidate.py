"""One of several captions for a clip."""

from collections.abc import Iterable
from typing import NamedTuple


class Candidate(NamedTuple):
    """A caption with the score that it was ranked by. A higher score is better."""

    caption: str
    score: float


def best_distinct(ranked: Iterable[Candidate], count: int) -> list[Candidate]:
    """Returns the first `count` that differ, since different tokens can spell the same text."""
    kept: dict[str, Candidate] = {}
    for candidate in ranked:
        kept.setdefault(candidate.caption, candidate)
    return list(kept.values())[:count]
