"""Choosing the columns of a table that hold the times of its segments."""

from components.datasets.column_names import PAIR_NAMES, likeness, scope_of, spellings, time_name
from components.datasets.table import Role, Table, innermost
from components.datasets.times import is_time, pairs_in

TIME_ROLES: tuple[Role, ...] = ("start", "end", "duration", "times")

Columns = dict[Role, list[str]]


def choose_times(table: Table, columns: list[str], stated: Columns) -> Columns:
    """Returns those of the columns that complete what is stated."""
    if "times" in stated or stated.get("start") == []:
        return {}
    # A segment's own times come before those of the video that it lies in.
    columns = sorted(columns, key=lambda column: -len(scope_of(column)))
    edges = _edges(table, columns, stated)
    pairs = [column for column in columns if _holds_pairs(table, column)]
    depth = max((len(scope_of(found[0])) for found in edges.values()), default=-1)
    if pairs and len(scope_of(pairs[0])) > depth and stated.keys().isdisjoint(TIME_ROLES):
        return {"times": pairs[:1]}
    return edges


def _edges(table: Table, columns: list[str], stated: Columns) -> Columns:
    clear: Columns = {role: stated[role] for role in TIME_ROLES if stated.get(role)}
    vague: Columns = {}
    for column in columns:
        if not (name := time_name(column)) or name.edge in stated:
            continue
        if not name.is_vague:
            clear.setdefault(name.edge, []).append(column)
        elif is_time(innermost(table.example(column))):
            vague.setdefault(name.edge, []).append(column)
    edges = vague | clear
    if "duration" in edges and "duration" not in stated:
        scopes = {scope_of(edges[role][0]) for role in ("start", "duration") if role in edges}
        if "end" in edges or "start" not in edges or len(scopes) > 1:
            del edges["duration"]  # which is then the video's
    return {} if len(edges) == 1 and edges.keys().isdisjoint(clear) else edges


def _holds_pairs(table: Table, column: str) -> bool:
    is_likely = likeness(column) == "a time" and "frame" not in column.lower()
    if time_name(column) or not (is_likely or spellings(column)[1] in PAIR_NAMES):
        return False
    pair = innermost(pairs_in(table.example(column)))
    return pair is not None and any(map(is_time, pair))
