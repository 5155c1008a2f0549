"""`reelcap search`: finds videos or scenes by text."""

from collections.abc import Sequence

from components.base.errors import InputError
from components.base.lazy import lazy_imports
from components.io.locations import Location
from components.settings.reading import Overrides, parse_overrides
from workflows.config.presets import load_feature_set, split_overrides
from workflows.features.scenes import scene_rule

with lazy_imports():
    from workflows.matching.video_search import VideoSearch


_MOST_RESULTS = 10_000


def require_queries(queries: Sequence[str], top: int) -> None:
    if not queries or not all(isinstance(query, str) and query.strip() for query in queries):
        raise InputError('A query is missing or empty. Give some words, as in "someone cooking".')
    if not 1 <= top <= _MOST_RESULTS:
        raise InputError(f"--top is {top}. Give a number from 1 to {_MOST_RESULTS:,}.")


def open_search(
    source: Location, scenes: bool = False, set_name: str | None = None, overrides: Overrides = ()
) -> "VideoSearch":
    """Extracts what the store lacks, and indexes it all."""
    cutting, changes = split_overrides(parse_overrides(overrides), "scenes")
    rule, named = scene_rule(cutting, scenes), load_feature_set(set_name) if set_name else None
    return VideoSearch(source, named, changes, rule)
