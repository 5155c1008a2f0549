"""From streams as users write them, in a set's file or as overrides, to one entry a network."""

from collections.abc import Iterator
from typing import Any

from components.base.errors import InputError, suggest
from components.data.feature_set import kind_for, role_of
from components.settings.trees import Tree

_MOST_JOINED = 9
_PINS = {"network": "revision", "word_vectors": "word_vectors_revision"}


def changed_streams(streams: Tree, changes: Tree, source: str) -> Tree:
    """A change to a role is to all its networks: null removes them, `network` replaces them."""
    result, named = dict(streams), set[str]()
    for name, change in ((str(key), value) for key, value in changes.items()):
        members = [
            member for member in streams if name in (member, role_of(member)) and member in result
        ]
        if change is None and not members:
            remedy = suggest(name, streams) if streams else "Give it a network."
            raise InputError(f"{source} has no stream {name!r} to leave out. {remedy}")
        if not isinstance(change, dict | None):
            result[name] = change  # which validation refuses
            continue
        new = dict(_entries(name, change, {member: result[member] for member in members}, source))
        if change and "network" in change:
            if twice := named.intersection(new):
                raise InputError(f"{source} gives the stream {twice.pop()} two networks. Keep one.")
            named.update(new)
        result = {n: stream for n, stream in result.items() if n in new or n not in members} | new
    return result


def _entries(name: str, change: Tree | None, old: Tree, source: str) -> Iterator[tuple[str, Any]]:
    if change is None:
        return
    change = {pin: None for key, pin in _PINS.items() if key in change} | change
    fresh = {"kind": kind_for(name)}
    if "network" not in change:
        yield from ((member, stream | change) for member, stream in (old or {name: fresh}).items())
        return
    networks = change["network"] if isinstance(change["network"], list) else [change["network"]]
    if not 1 <= len(networks) <= _MOST_JOINED:
        raise InputError(
            f"{source}: {name} has {len(networks)} networks. Give 1 to {_MOST_JOINED}."
        )
    for number, network in enumerate(networks, 1):
        stream = old.get(name, fresh) | change | {"network": network}
        yield f"{name}-{number}" if number > 1 else name, stream
