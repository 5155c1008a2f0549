"""What the Penn Treebank's rules don't know: other scripts' punctuation, and text without spaces.

Chinese, Japanese, Thai, Lao, Khmer and Burmese are taken a character at a time, with each
character's combining marks. A sentence in Latin letters alone is left exactly as it is.
"""

import functools
import unicodedata
from typing import Any, NamedTuple

from components.base.lazy import lazy_imports

with lazy_imports():
    import regex


CHARACTERS_PER_WORD = 3  # of such text, wherever a limit is given in words

_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]\p{M}*"


class _Patterns(NamedTuple):
    foreign: Any
    wide: Any
    punctuation: Any
    character: Any
    space_within: Any


def has_other_script(text: str) -> bool:
    """Returns whether it has letters other than Latin ones, or Spanish or German opening marks."""
    return not text.isascii() and bool(_patterns().foreign.search(text))


def with_spaces(sentence: str) -> str:
    """Drops other scripts' punctuation, and puts spaces around each unspaced character."""
    if not has_other_script(sentence):
        return sentence
    patterns = _patterns()
    sentence = patterns.punctuation.sub(" ", unicodedata.normalize("NFC", sentence))
    sentence = patterns.wide.sub(lambda found: unicodedata.normalize("NFKC", found[0]), sentence)
    return " ".join(patterns.character.sub(r" \g<0> ", sentence).split())


def without_spaces(text: str) -> str:
    """Joins the characters of unspaced scripts again."""
    return text if text.isascii() else str(_patterns().space_within.sub("", text))


def is_character(token: str) -> bool:
    """Returns whether the token is one character of an unspaced script."""
    return not token.isascii() and bool(_patterns().character.fullmatch(token))


@functools.cache
def _patterns() -> _Patterns:
    return _Patterns(
        foreign=regex.compile(r"(?V1)[\p{L}--\p{Latin}--\p{Common}]|[¿¡„]\p{L}{2}"),
        wide=regex.compile(r"[\uff00-\uffef]+"),  # full-width digits, half-width kana
        # Apostrophes and hyphens are parts of words, and the Treebank's rules know them.
        punctuation=regex.compile(r"(?V1)[[\p{P}～]--[\x00-\x7f’‐‑]]"),
        character=regex.compile(_UNSPACED),
        space_within=regex.compile(rf"(?<={_UNSPACED}) (?={_UNSPACED}|\d)|(?<=\d) (?={_UNSPACED})"),
    )
