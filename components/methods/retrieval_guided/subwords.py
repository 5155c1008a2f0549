"""GPT-2's tokenizer, limited if wanted to the tokens that some sentences use."""

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import tokenizers

from components.base.errors import InputError
from components.base.lazy import lazy_imports
from components.data.feature_set import Stream
from components.extractors.weights import network_folder, pinned_stream
from components.io.files import read_json, read_text, write_json
from components.text.tokens import normalise, tokenize
from components.text.vocabulary import worth_keeping

with lazy_imports():
    from transformers import AutoTokenizer, GPT2Config


_TOKENIZER, _LANGUAGE_MODEL = "tokenizer.json", "language_model.json"
_MOST_TOKENS = 256  # of a sentence; GPT-2 has only so many positions
_SENTENCES_PER_CALL = 4096
_UNKNOWN = "Ā"  # GPT-2's name for the byte 0, which is never written


def language_model_folder(name: str) -> Path:
    return network_folder(pinned_stream(Stream(name), text=True), text=True)


class Subwords:
    """Its ids are places in `kept`. The end-of-text token is first, and also starts a caption.

    A token that isn't kept is spelled in bytes, or else is unknown, as a rare word is elsewhere.
    """

    start = end = 0

    def __init__(
        self,
        whole: tokenizers.Tokenizer,
        model_settings: dict[str, Any],
        kept: Sequence[int],
        spells: bool = True,
    ) -> None:
        self._spells = spells
        self._whole, self.model_settings, self.kept = whole, model_settings, list(kept)
        self._places = {token: place for place, token in enumerate(kept)}
        texts = whole.decode_batch([[id_] for id_ in kept])
        self.never_generated: Sequence[int] = [
            place for place, text in enumerate(texts) if not text.isprintable()
        ]
        self.tokens_per_word = 1

    @classmethod
    def pretrained(cls, name: str, limited: bool) -> "Subwords":
        folder = language_model_folder(name)
        settings = read_json(folder / "config.json")
        if settings.get("model_type") != "gpt2":
            raise InputError(f"{name} is not a GPT-2. Name one, such as distilbert/distilgpt2.")
        given: Any = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        # Single bytes are always kept, so that any text can still be spelled.
        kept = [id_ for token, id_ in given.get_vocab().items() if len(token) == 1 or not limited]
        ids = dict.fromkeys([given.eos_token_id, *sorted(kept)])
        return cls(given.backend_tokenizer, GPT2Config().to_diff_dict() | settings, list(ids))

    def extended(self, sentences: Iterable[str], least_count: int = 1) -> "Subwords":
        """Adds the sentences' new tokens at the end, so that known ones keep their ids."""
        used = Counter[int]()
        texts = map(_as_caption, sentences if len(self) < self._whole.get_vocab_size() else ())
        while chunk := list(islice(texts, _SENTENCES_PER_CALL)):
            encoded = self._whole.encode_batch_fast(chunk, add_special_tokens=False)
            used.update(id_ for encoding in encoded for id_ in encoding.ids)
        new = sorted(set(worth_keeping(used, least_count)).difference(self.kept))
        return Subwords(self._whole, self.model_settings, self.kept + new, least_count == 1)

    def __len__(self) -> int:
        return len(self.kept)

    def words_of(self, sentence: str) -> list[str]:
        return tokenize(sentence)

    def encode(self, sentence: str) -> list[int]:
        encoding = self._whole.encode(_as_caption(sentence), add_special_tokens=False)
        ids: list[Any] = []
        for id_, token in zip(encoding.ids, encoding.tokens, strict=True):
            if self._places.get(id_, self.end) != self.end:
                ids.append(id_)
            else:
                ids += map(self._whole.token_to_id, token if self._spells else _UNKNOWN)
        return [self._places[id_] for id_ in ids[:_MOST_TOKENS]]

    def decode(self, ids: Iterable[int]) -> str:
        return " ".join(self._whole.decode([self.kept[place] for place in ids]).split())

    def save(self, folder: Path) -> None:
        self._whole.save(str(folder / _TOKENIZER), pretty=False)
        write_json(folder / _LANGUAGE_MODEL, {"config": self.model_settings, "tokens": self.kept})

    @classmethod
    def load(cls, folder: Path, spells: bool) -> "Subwords":
        read_json(folder / _TOKENIZER)  # the library's own errors name no file
        stored = read_json(folder / _LANGUAGE_MODEL)
        whole = tokenizers.Tokenizer.from_str(read_text(folder / _TOKENIZER))
        return cls(whole, stored["config"], stored["tokens"], spells)


def _as_caption(sentence: str) -> str:
    """To GPT-2, a leading space marks the start of a word."""
    text = normalise(sentence)
    return text and f" {text}"
