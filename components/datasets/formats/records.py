"""From records with named fields to a table. A nested key is a column of its dotted name."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from components.base.errors import InputError
from components.datasets.formats.conversations import TURN_KEYS, with_answers
from components.datasets.table import LIST_MARK, Cells, Role, Table

_MOST_KEYS, _MOST_NESTED_KEYS, _MOST_LEVELS = 1000, 100, 8


def table_of(
    records: Sequence[Any], source: str, labels: Cells, pattern: str, split: str | None = None
) -> Table:
    kinds = set(map(type, records))
    if kinds and kinds <= {str, int}:
        return Table(source, {"id": records}, labels, pattern, split)
    if kinds - {dict}:
        row = next(row for row, record in enumerate(records) if type(record) is not dict)
        place = Table(source, {}, labels, pattern).place(row)
        raise InputError(f'{place}: expected {{"video": …, "caption": …}}.')
    if len(keys := _keys(records)) > _MOST_KEYS:
        raise InputError(f"{source} has records with over {_MOST_KEYS:,} keys. Give all the same.")
    if turns := next((key for key in TURN_KEYS if key in keys), None):
        keys = _keys(records := [with_answers(record, turns) for record in records])
    columns = dict(_columns("", records, keys, 1))
    roles: dict[Role, str] = {}
    if (answers := f"{turns}{LIST_MARK}.caption") in columns:
        roles = {"caption": answers, "prompt": f"{turns}{LIST_MARK}.prompt"}
    return Table(source, columns, labels, pattern, split, roles)


def _keys(records: Iterable[Any]) -> dict[str, None]:
    return dict.fromkeys(itertools.chain.from_iterable(records))


def _columns(
    prefix: str, records: Sequence[Any], keys: Iterable[str], level: int
) -> Iterator[tuple[str, Cells]]:
    for key in keys:
        cells = list(map(dict.get, records, itertools.repeat(key)))
        yield from _opened(prefix + key, cells, level)


def _opened(name: str, cells: list[Any], level: int) -> Iterator[tuple[str, Cells]]:
    kinds = set(map(type, cells))
    if level > _MOST_LEVELS or not kinds & {dict, list}:
        yield name, cells
    elif list in kinds and any(type(i) is dict for c in cells if type(c) is list for i in c[:1]):
        lists = [c if type(c) is list else [] if c is None else [c] for c in cells]
        edges = list(itertools.pairwise(itertools.accumulate(map(len, lists), initial=0)))
        items = list(itertools.chain.from_iterable(lists))
        for inner, values in _opened(name + LIST_MARK, items, level + 1):
            yield inner, [values[start:end] for start, end in edges]
    elif dict not in kinds:
        yield name, cells
    else:
        records = [cell if type(cell) is dict else {} for cell in cells]
        if is_opaque := len(keys := _keys(records)) > _MOST_NESTED_KEYS:
            yield name, cells
        elif kinds - {dict, type(None)}:
            yield name, [None if type(cell) is dict else cell for cell in cells]
        yield from () if is_opaque else _columns(f"{name}.", records, keys, level + 1)
