"""Fonts for the scripts of a plot's labels, which Matplotlib's own font would draw as boxes."""

from collections.abc import Iterable
from contextlib import suppress

import matplotlib
from matplotlib import font_manager


def fonts_for(texts: Iterable[str]) -> tuple[list[str], set[str]]:
    """Returns the families to draw with, and the characters that no installed font has."""
    families = list(matplotlib.rcParams["font.family"])
    missing = {character for text in texts for character in text if not character.isspace()}
    missing -= _drawn_by(font_manager.findfont(font_manager.FontProperties()), missing)
    for path in sorted(font_manager.findSystemFonts()) if missing else ():
        with suppress(RuntimeError, OSError):  # FreeType can't use every font file
            if drawn := _drawn_by(path, missing):
                font_manager.fontManager.addfont(path)
                families.append(font_manager.get_font(path).family_name)
                if not (missing := missing - drawn):
                    break
    return families, missing


def _drawn_by(path: str, characters: set[str]) -> set[str]:
    known = font_manager.get_font(path).get_charmap()
    return {character for character in characters if ord(character) in known}
