"""Settings as plain nested dictionaries, before they are checked."""

import reprlib
from collections.abc import Iterator, Mapping
from typing import Any

from components.base.errors import InputError

Tree = dict[str, Any]

MOST_LEVELS = 32


def nested(tree: Mapping[str, Any]) -> Tree:
    """Turns each dotted key into a key within a key."""
    result: Tree = {}
    for key, value in tree.items():
        if len(parts := str(key).split(".")) > MOST_LEVELS:
            raise InputError(f"{reprlib.repr(key)} has over {MOST_LEVELS} parts. Correct the key.")
        for part in reversed(parts):
            value = {part: value}
        result = merge(result, value)
    return result


def flattened(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, Mapping):
            yield from flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def merge(base: Mapping[str, Any], changes: Mapping[str, Any]) -> Tree:
    merged = dict(base)
    for key, value in changes.items():
        both_trees = isinstance(value, dict) and isinstance(merged.get(key), dict)
        merged[key] = merge(merged[key], value) if both_trees else value
    return merged
