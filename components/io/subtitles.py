"""Timed captions as SubRip or WebVTT."""

import html
from collections.abc import Iterator, Sequence
from typing import Any

_JOINER = "\u2060"  # invisible


def subrip(rows: Sequence[dict[str, Any]]) -> str:
    # It has no escapes, so whatever could open a tag or an override is broken up.
    plain = str.maketrans({symbol: symbol + _JOINER for symbol in "<{\\"})
    cues = enumerate(_cues(rows, ","), 1)
    return "".join(
        f"{number}\n{times}\n{text.translate(plain)}\n\n" for number, (times, text) in cues
    )


def webvtt(rows: Sequence[dict[str, Any]]) -> str:
    cues = (f"{times}\n{html.escape(text, quote=False)}\n\n" for times, text in _cues(rows, "."))
    return "WEBVTT\n\n" + "".join(cues)


def _cues(rows: Sequence[dict[str, Any]], point: str) -> Iterator[tuple[str, str]]:
    for row in rows:
        if text := " ".join(row.get("caption", "").split()).replace("-->", "→"):
            yield f"{_clock(row['start'], point)} --> {_clock(row['end'], point)}", text


def _clock(seconds: float, point: str) -> str:
    whole, thousandths = divmod(round(1000 * seconds), 1000)
    return f"{whole // 3600:02}:{whole // 60 % 60:02}:{whole % 60:02}{point}{thousandths:03}"
