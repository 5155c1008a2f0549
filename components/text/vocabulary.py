"""What a captioner needs of a tokenizer, and the word vocabulary that most use."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Protocol

from components.io.files import read_json, write_json
from components.text.scripts import CHARACTERS_PER_WORD, is_character
from components.text.tokens import detokenize, tokenize, treebank_text, treebank_words

_FILE = "vocabulary.json"
_SPECIALS = ("<pad>", "<start>", "<end>", "<unknown>")
# On a small dataset, words seen once are most of what there is to learn.
_ALWAYS_KEPT = 1000


class Tokenizer(Protocol):
    start: int
    end: int
    never_generated: Sequence[int]
    tokens_per_word: int  # by which a limit in words is multiplied

    def __len__(self) -> int: ...
    def words_of(self, sentence: str) -> list[str]: ...
    def encode(self, sentence: str) -> list[int]: ...
    def decode(self, ids: Iterable[int]) -> str: ...
    def save(self, folder: Path) -> None: ...


def worth_keeping[Word: (str, int)](counts: Counter[Word], least_count: int) -> list[Word]:
    """Returns the words that are common enough for a vocabulary, the commonest first."""
    # Ties go by the alphabet: in the order of their first use, rare words spell out captions.
    ranked = sorted(counts, key=lambda word: (-counts[word], word))
    return [w for rank, w in enumerate(ranked) if counts[w] >= least_count or rank < _ALWAYS_KEPT]


class Vocabulary:
    pad, start, end, unknown = range(len(_SPECIALS))
    never_generated: Sequence[int] = (pad, start, unknown)

    def __init__(self, words: Sequence[str] = _SPECIALS) -> None:
        self.words = list(words)
        self._ids = {word: number for number, word in enumerate(words)}
        by_character = 2 * sum(map(is_character, words)) > len(words) - len(_SPECIALS)
        self.tokens_per_word = CHARACTERS_PER_WORD if by_character else 1

    def extended(self, sentences: Iterable[str], least_count: int) -> "Vocabulary":
        """Adds the sentences' new words at the end, so that known words keep their ids."""
        counts = Counter(word for sentence in sentences for word in tokenize(sentence))
        new = [word for word in worth_keeping(counts, least_count) if word not in self._ids]
        return Vocabulary(self.words + new)

    def __len__(self) -> int:
        return len(self.words)

    def words_of(self, sentence: str) -> list[str]:
        return tokenize(sentence)

    def encode(self, sentence: str) -> list[int]:
        return [self._ids.get(word, self.unknown) for word in self.words_of(sentence)]

    def decode(self, ids: Iterable[int]) -> str:
        return detokenize(self.words[number] for number in ids)

    def save(self, folder: Path) -> None:
        write_json(folder / _FILE, self.words)

    @classmethod
    def load(cls, folder: Path) -> "Vocabulary":
        return cls(read_json(folder / _FILE))


class SpacedVocabulary(Vocabulary):
    """The vocabulary of a model folder of version 4, in which only spaces separate words."""

    def __init__(self, words: Sequence[str]) -> None:
        super().__init__(words)
        self.tokens_per_word = 1

    def words_of(self, sentence: str) -> list[str]:
        return treebank_words(sentence)

    def decode(self, ids: Iterable[int]) -> str:
        return treebank_text(self.words[number] for number in ids)
