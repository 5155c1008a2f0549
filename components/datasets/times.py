"""The start and end of a segment, as people write them."""

import datetime
import math
import re
from collections.abc import Mapping
from typing import Any

from components.base.errors import InputError
from components.data.span import Span

_CLOCK = re.compile(r"(?:(?:(\d+):)?(\d+):)?((?:\d+(?:[.,]\d*)?|\.\d+)(?:[eE][-+]?\d\d?)?)(?: ?s)?")
_MAYBE_THOUSANDS = re.compile(r"[1-9]\d{0,2},\d{3}")


def span_of(record: Mapping[str, Any], place: str) -> Span | None:
    """Either edge may be left out."""
    start, end = (
        _seconds(record.get(edge, record.get(f"{edge}_time")), edge, place) for edge in Span._fields
    )
    if start is None and end is None:
        return None
    span = Span(start or 0.0, math.inf if end is None else end)
    if span.end <= span.start:
        raise InputError(f"{place}: the end, {end:g} s, is not after the start. Correct it.")
    return span


def _seconds(value: Any, edge: str, place: str) -> float | None:
    if value is None or value == "" or value != value:  # pandas writes NaN for a blank
        return None
    if isinstance(value, datetime.timedelta):
        value = value.total_seconds()
    text = f"{value:.3f}" if type(value) is float else str(value).strip()
    if _MAYBE_THOUSANDS.fullmatch(text):
        raise InputError(
            f"{place}: the {edge}, {text}, could be {text.replace(',', '.')} or "
            f"{text.replace(',', '')} seconds. Write it as one of these."
        )
    if not (clock := _CLOCK.fullmatch(text)):
        raise InputError(f"{place}: the {edge} is {text!r}. Write seconds, as in 75.5 or 1:15.5.")
    hours, minutes, seconds = (float(part.replace(",", ".")) for part in clock.groups("0"))
    return round(3600 * hours + 60 * minutes + seconds, 3)
