"""What a captioner needs of a tokenizer, and the word vocabulary that most use."""

from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Protocol

from components.files import read_json, write_json
from components.text.tokens import detokenize, tokenize

_FILE = "vocabulary.json"
_SPECIALS = ("<pad>", "<start>", "<end>", "<unknown>")
# On a small dataset, words seen once are most of what there is to learn.
_ALWAYS_KEPT = 1000


class Tokenizer(Protocol):
    start: int
    end: int
    never_generated: Sequence[int]

    def __len__(self) -> int: ...
    def encode(self, sentence: str) -> list[int]: ...
    def decode(self, ids: Iterable[int]) -> str: ...
    def save(self, folder: Path) -> None: ...


class Vocabulary:
    pad, start, end, unknown = range(len(_SPECIALS))
    never_generated: Sequence[int] = (pad, start, unknown)

    def __init__(self, words: Sequence[str] = _SPECIALS) -> None:
        self.words = list(words)
        self._ids = {word: number for number, word in enumerate(words)}

    def extended(self, sentences: Iterable[str], least_count: int) -> "Vocabulary":
        """With the sentences' new words at the end, so that known words keep their ids."""
        counts = Counter(word for sentence in sentences for word in tokenize(sentence))
        new = [
            word
            for rank, (word, count) in enumerate(counts.most_common())
            if (count >= least_count or rank < _ALWAYS_KEPT) and word not in self._ids
        ]
        return Vocabulary(self.words + new)

    def __len__(self) -> int:
        return len(self.words)

    def encode(self, sentence: str) -> list[int]:
        return [self._ids.get(word, self.unknown) for word in tokenize(sentence)]

    def decode(self, ids: Iterable[int]) -> str:
        return detokenize(self.words[number] for number in ids)

    def save(self, folder: Path) -> None:
        write_json(folder / _FILE, self.words)

    @classmethod
    def load(cls, folder: Path) -> "Vocabulary":
        return cls(read_json(folder / _FILE))
