"""Cells that hold several values, such as all the segments of one video."""

import ast
import re
from itertools import chain, repeat
from typing import Any

from components.datasets.table import Cells

_QUOTED = r"""'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+\""""
_ITEM = re.compile(_QUOTED, re.DOTALL)
# As Python, JSON and NumPy write one. The last has no commas.
_LIST_OF_TEXTS = re.compile(rf"\s*\[\s*+(?:(?:{_QUOTED})[\s,]*+)*+\]\s*", re.DOTALL)
_LIST_OF_NUMBERS = re.compile(r"\s*\[[\d\s.,]*\]\s*")


def with_lists(cells: Cells, numbers_too: bool = False) -> Cells:
    """Returns the cells, with a list in place of each text that spells one."""
    kinds = set(map(type, cells))
    if str not in kinds or (kinds == {str} and "[" not in "".join(cells)):
        return cells
    return [_as_list(cell, numbers_too) if type(cell) is str else cell for cell in cells]


def _as_list(text: str, numbers_too: bool) -> Any:
    if numbers_too and _LIST_OF_NUMBERS.fullmatch(text):
        return re.findall(r"[\d.]+", text)
    if not _LIST_OF_TEXTS.fullmatch(text):
        return text
    try:
        return list(map(_unquoted, _ITEM.findall(text)))
    except (SyntaxError, ValueError):
        return text


def _unquoted(item: str) -> str:
    if "\\" not in item:
        return item[1:-1]
    text: str = ast.literal_eval(item.replace("\\/", "/"))
    return text.encode("utf-16", "surrogatepass").decode("utf-16")  # JSON halves an emoji


def spread(columns: dict[str, Cells], leader: str) -> tuple[dict[str, Cells], list[int]]:
    """Gives each item of the leader's lists a row, beside the item at that place in other lists.

    The column `row` is carried along. The `row` of each whose lists don't pair up is returned.
    """
    unpaired: list[int] = []
    while nested := [name for name, cells in columns.items() if list in set(map(type, cells))]:
        counts = [len(cell) or 1 if type(cell) is list else 1 for cell in columns[leader]]
        for cells in (columns[name] for name in nested if name != leader):
            for at, cell in enumerate(cells):
                if type(cell) is list and len(cell) > 1 and 0 < counts[at] != len(cell):
                    counts[at] = 0
                    unpaired.append(columns["row"][at])
        columns = {
            name: list(
                chain.from_iterable(map(_items if name in nested else repeat, cells, counts))
            )
            for name, cells in columns.items()
        }
    return columns, unpaired


def _items(cell: Any, count: int) -> Cells:
    if type(cell) is not list:
        return [cell] * count
    return cell if len(cell) == count else (cell[:1] or [None]) * count
