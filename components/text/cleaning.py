"""A caption from a user's file, made plain."""

import re

from components.base.errors import InputError

MOST_CAPTION_CHARACTERS = 10_000
# Colour codes, control characters and zero-width spaces, which exports and pasting leave behind.
_INVISIBLE = re.compile(r"\x1b\[[0-9;]*m|[\x00-\x08\x0e-\x1b\x7f\ud800-\udfff]")
_ZERO_WIDTH_SPACES = re.compile("[\u200b\ufeff]")


def clean_caption(text: str, place: str) -> str:
    if len(text) > MOST_CAPTION_CHARACTERS:
        raise InputError(f"{place}: the caption is over 10,000 characters. Shorten it.")
    if not text.isprintable():
        text = " ".join(_ZERO_WIDTH_SPACES.sub(" ", _INVISIBLE.sub("", text)).split())
    return text.strip() if "  " not in text else " ".join(text.split())
