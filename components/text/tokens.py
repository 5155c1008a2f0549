"""Sentences to words and back, shared by training and scoring.

The words are those of pycocoevalcap: Stanford's Penn Treebank tokenizer, in lower case, without
punctuation. Each sentence is taken alone, whereas the Java tokenizer peeks at the next line.
Other scripts than Latin are first prepared by `components.text.scripts`.
"""

import functools
import math
import re
import unicodedata
from collections.abc import Iterable

from components.text.ptb_rules import Rule, peeks_ahead, rules, stand_in
from components.text.scripts import CHARACTERS_PER_WORD, is_character, with_spaces, without_spaces

TOKENIZER, TOKENIZER_OF_ALL_SCRIPTS = "ptb-1", "ptb-1+char-1"

_PUNCTUATION = frozenset(["''", "'", "``", "`", ".", "?", "!", ",", ":", "-", "--", "...", ";"])
_PLAIN = re.compile(r"[a-z ]*")
_FUSED = frozenset(["cannot", "gonna", "wanna", "gotta", "lemme", "gimme"])
_CLITIC = re.compile(r" (?=(?:n't|'s|'m|'d|'re|'ve|'ll)(?: |$))")
_SPLIT_WORD = re.compile(r"\b(?:can not|gon na|wan na|got ta|lem me|gim me)\b")
_BRACKETS = {
    "-lrb- ": "(",
    " -rrb-": ")",
    "-lsb- ": "[",
    " -rsb-": "]",
    "-lcb- ": "{",
    " -rcb-": "}",
}


def tokenize(sentence: str) -> list[str]:
    return treebank_words(with_spaces(sentence))


def word_count(sentence: str) -> int:
    """In an unspaced script, a few characters count as one word."""
    tokens = tokenize(sentence)
    characters = 0 if sentence.isascii() else sum(map(is_character, tokens))
    return len(tokens) - characters + math.ceil(characters / CHARACTERS_PER_WORD)


def treebank_words(sentence: str) -> list[str]:
    if _PLAIN.fullmatch(sentence) and _FUSED.isdisjoint(words := sentence.split()):
        return words  # nine captions in ten
    chunks = unicodedata.normalize("NFC", sentence).split()
    words = []
    for chunk, following in zip(chunks, [*chunks[1:], ""], strict=False):
        words += _chunk_words(chunk, following if peeks_ahead(chunk) else "")
    return words


def detokenize(words: Iterable[str]) -> str:
    """Returns readable text that tokenizes to the same words."""
    return without_spaces(treebank_text(words))


def treebank_text(words: Iterable[str]) -> str:
    text = _SPLIT_WORD.sub(lambda found: found[0].replace(" ", ""), " ".join(words))
    for token, bracket in _BRACKETS.items():
        text = text.replace(token, bracket).replace(token.strip(), bracket)
    return _CLITIC.sub("", text)


def normalise(sentence: str) -> str:
    """Returns it as models write it: in lower case, without punctuation."""
    return detokenize(tokenize(sentence))


@functools.lru_cache(maxsize=2**16)
def _chunk_words(chunk: str, following: str) -> tuple[str, ...]:
    """The words of a run of characters without spaces."""
    if chunk.isascii() and chunk.isalpha() and chunk.lower() not in _FUSED:
        return (chunk.lower(),)
    text, at, words = "".join(map(stand_in, f"{chunk} {following} ")), 0, []
    while at < len(chunk):
        found, rule = max(_matches(text, at), key=lambda pair: pair[0].end())
        token = chunk[at : found.end("token" if "token" in found.re.groupindex else 0)]
        words.append(rule.respell(token).lower())
        at += len(token)
    return tuple(word for word in words if word and word not in _PUNCTUATION)


def _matches(text: str, at: int) -> Iterable[tuple[re.Match[str], Rule]]:
    # A bounded view keeps the time linear in a long run of symbols.
    return ((found, rule) for rule in rules() if (found := rule.pattern.match(text, at, at + 300)))
