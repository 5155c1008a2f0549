"""Sentences to words and back, shared by training and scoring."""

import re
import unicodedata
from collections.abc import Iterable

TOKENIZER = "words-1"

# A word is a run of anything but spaces and punctuation, so every script keeps its letters.
_WORD = re.compile(r"""(?:[^\s.,;:!?"`()\[\]{}<>…“”«»¿¡。，、！？]|(?<=\d)[.,:](?=\d))+""")
_CLITIC = r"(?:n't|'(?:s|m|d|re|ve|ll))"
_ATTACHED_CLITIC = re.compile(rf"(.+?)({_CLITIC})")
_LOOSE_CLITIC = re.compile(rf" (?={_CLITIC}(?: |$))")


def tokenize(sentence: str) -> list[str]:
    words: list[str] = []
    for word in _WORD.findall(unicodedata.normalize("NFC", sentence).lower().replace("’", "'")):
        if word := word.strip("'-"):
            attached = "'" in word and _ATTACHED_CLITIC.fullmatch(word)
            words += attached.groups() if attached else [word]
    return words


def detokenize(words: Iterable[str]) -> str:
    return _LOOSE_CLITIC.sub("", " ".join(words))
