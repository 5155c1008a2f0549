"""A caption from a user's file, made plain."""

import re
from collections.abc import Callable, Sequence

from components.base.errors import InputError

MOST_CAPTION_CHARACTERS = 10_000
# Colour codes, control characters and zero-width spaces, which exports and pasting leave behind.
_INVISIBLE = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1b\x7f\ud800-\udfff]")
_PRINTABLE = bytes(range(32, 127))
_ZERO_WIDTH_SPACES = re.compile("[\u200b\ufeff]")


def clean_caption(text: str, place: str) -> str:
    if len(text) > MOST_CAPTION_CHARACTERS:
        raise InputError(f"{place}: the caption is over 10,000 characters. Shorten it.")
    if not text.isprintable():
        text = " ".join(_ZERO_WIDTH_SPACES.sub(" ", _INVISIBLE.sub("", text)).split())
    return text.strip() if "  " not in text else " ".join(text.split())


def clean_captions(texts: Sequence[str], place: Callable[[int], str]) -> list[str]:
    """Nearly all are clean already, which is seen without a call for each."""
    together = "|".join(texts)
    if together.isascii() and not together.encode().translate(None, _PRINTABLE):
        is_short = max(map(len, texts), default=0) <= MOST_CAPTION_CHARACTERS
        if is_short and "  " not in together:
            return list(map(str.strip, texts))
    return [
        text.strip()
        if "  " not in text and text.isprintable() and len(text) <= MOST_CAPTION_CHARACTERS
        else clean_caption(text, place(row))
        for row, text in enumerate(texts)
    ]
