"""METEOR's `-norm`, which splits tokenised text further."""

import re
from collections.abc import Sequence

from components.text.scripts import has_other_script

_LETTER = "a-zA-ZÀ-ÖØ-öø-žЀ-ӿԀ-ԧ"
_ALNUM = _LETTER + "0-9"
_SYMBOL = re.compile(rf"([^{_ALNUM}\s.'`,\-‘’])")
_STEPS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"\.{2,}", r" \g<0> "),
        (r"([^0-9]),([^0-9])", r"\1 , \2"),
        (r"([0-9]),([^0-9])", r"\1 , \2"),
        (r"([^0-9]),([0-9])", r"\1 , \2"),
        (r"[`‘’]", "'"),
        (r"[“”]|''", ' " '),
        (r"–|--", "-"),
        (rf"([{_ALNUM}.])-([{_ALNUM}])", r"\1 \2"),
        (rf"([^{_LETTER}])'([^{_LETTER}])", r"\1 ' \2"),
        (rf"([^{_ALNUM}])'([{_LETTER}])", r"\1 ' \2"),
        (rf"([{_LETTER}])'([^{_LETTER}])", r"\1 ' \2"),
        (rf"([{_LETTER}])'([{_LETTER}])", r"\1 '\2"),
        (r"([0-9])'(s)", r"\1 '\2"),
    ]
]
_HAS_LETTER = re.compile(f"[{_LETTER}]")
# The lower-case entries of METEOR's list of abbreviations.
_KEEP_THEIR_PERIOD, _KEEPS_IT_BEFORE_A_NUMBER = ("v.", "vs.", "rev."), "pp."


def normalise(words: Sequence[str]) -> Sequence[str]:
    """Takes words as `tokenize` gives them."""
    if (joined := "".join(words)).isascii() and joined.isalnum():
        return words
    # The jar takes the letters of most scripts for symbols, so any two sentences would match.
    spaced = (w if _is_in_other_script(w) else _SYMBOL.sub(r" \1 ", w) for w in words)
    text = f" {' '.join(spaced)} "
    for pattern, replacement in _STEPS:
        text = pattern.sub(replacement, text)
    split = text.split()
    pairs = zip(split, [*split[1:], ""], strict=False)
    return [part for word, following in pairs for part in _with_period(word, following)]


def _is_in_other_script(word: str) -> bool:
    return has_other_script(word) and not any(map(str.isascii, word))


def _with_period(word: str, following: str) -> list[str]:
    if not word.endswith(".") or not word.strip("."):
        return [word]
    if "." in word[:-1] and _HAS_LETTER.search(word):
        return [word.replace(".", "")]
    keeps_it = (
        word in _KEEP_THEIR_PERIOD
        or "a" <= following[:1] <= "z"
        or (word == _KEEPS_IT_BEFORE_A_NUMBER and "0" <= following[:1] <= "9")
    )
    return [word] if keeps_it else [word[:-1], "."]
