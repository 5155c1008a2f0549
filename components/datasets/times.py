"""The start and end of a segment, as people write them."""

import datetime
import math
import re
from contextlib import suppress
from typing import Any
from unicodedata import normalize

from components.datasets.table import Cells, is_blank, picked

_CLOCK = re.compile(r"(?:(?:(\d+):)?(\d+):)?((?:\d+(?:[.,]\d*)?|\.\d+)(?:[eE][-+]?\d\d?)?)(?: ?s)?")
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")
# Thousands that can't be decimals: the other mark follows, or spaces part them.
_GROUPED = re.compile(r"([1-9]\d{0,2}([,. ])\d{3}(?:\2\d{3})*)(?:(?!\2)[.,](\d+)|(?<= \d{3}))")
_BRACKETED = re.compile(r"[\[(]([^\[\]()]*)[\])]")
_WITHIN_BRACKETS = re.compile(r"""'([^']*)'|"([^"]*)"|([^\s,;]+)""")
_FROM_TO = re.compile(r"(\d[\d:.,]*s?) ?(?:-{1,2}>?|[–—~]| to ) ?(\d[\d:.,]*s?)")

Pair = tuple[Any, Any]


class AmbiguousTimeError(ValueError):
    """Leaving such rows out would silently drop every time of a whole range."""


def seconds_in(cell: Any, unit: float = 1.0) -> float | None:
    """Returns None for a blank. A `ValueError` says what is wrong, as the end of a sentence."""
    if is_blank(cell):
        return None
    if isinstance(cell, datetime.timedelta):
        cell, unit = cell.total_seconds(), 1.0
    text = f"{cell:.6f}" if type(cell) is float else normalize("NFKC", str(cell)).strip()
    if grouped := _GROUPED.fullmatch(text):
        text = f"{re.sub('[,. ]', '', grouped[1])}.{grouped[3] or 0}"
    if _MAYBE_THOUSANDS.fullmatch(text):
        readings = text.replace(",", "."), text.replace(",", "")
        raise AmbiguousTimeError(f", {text}, could be {' or '.join(readings)}")
    if not (clock := _CLOCK.fullmatch(text)):
        raise ValueError(f" is {cell!r}, and not seconds such as 75.5 or 1:15.5")
    hours, minutes, seconds = (float(part.replace(",", ".")) for part in clock.groups("0"))
    return round(3600 * hours + 60 * minutes + seconds * (1.0 if clock[2] else unit), 3)


def plain_seconds(cells: Cells, unit: float) -> list[float] | None:
    """Returns all of them at once if all are plain numbers, which is faster."""
    with suppress(TypeError, ValueError, OverflowError):
        values = {cell: float(cell) for cell in set(cells)}
        if min(values.values(), default=0) >= 0 and math.isfinite(sum(values.values())):
            return picked({cell: round(value * unit, 3) for cell, value in values.items()}, cells)
    return None


def is_time(cell: Any) -> bool:
    try:
        return seconds_in(cell) is not None
    except ValueError:
        return False


def pairs_in(cell: Any) -> Pair | list[Any] | None:
    """Returns a start and an end as a tuple, or a list of such. What is neither is given twice."""
    if is_blank(cell):
        return None
    if isinstance(cell, str):
        if found := _FROM_TO.fullmatch(cell.strip()):
            return found[1], found[2]
        inner = [
            list(map("".join, _WITHIN_BRACKETS.findall(text))) for text in _BRACKETED.findall(cell)
        ]
        cell = inner[0] if len(inner) == 1 else inner or cell
    if isinstance(cell, list):
        if len(cell) == 2 and not any(map(_holds_a_pair, cell)):
            return cell[0], cell[1]
        if any(map(_holds_a_pair, cell)):
            return list(map(pairs_in, cell))
    return (f"{cell} alone",) * 2


def _holds_a_pair(cell: Any) -> bool:
    return isinstance(cell, list) or (
        isinstance(cell, str) and bool(_FROM_TO.fullmatch(cell) or _BRACKETED.search(cell))
    )
