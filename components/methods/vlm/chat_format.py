"""A model's own tokenizer, and the question that comes before each caption."""

import functools
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from PIL import Image

from components.extractors.chat import conversation, processed, special_tokens
from components.extractors.visual_tokens import cannot_be_tuned, load_square_processor
from components.methods.vlm.config import VlmConfig
from components.prompting.styles import TOKENS_PER_WORD
from components.text.tokens import tokenize

_ANSWER = "ReelcapAnswer"  # stands in for a caption, to find what the template puts around one
_QUESTIONS_KEPT = 64


class ChatFormat:
    """It is a `Tokenizer` that keeps a caption as it was written."""

    tokens_per_word = TOKENS_PER_WORD

    def __init__(self, config: VlmConfig) -> None:
        self._config = config
        self.processor, self.side = load_square_processor(config.folder)
        self._tokenizer = tokenizer = self.processor.tokenizer
        before, found, after = self._conversation(1, None).rpartition(_ANSWER)
        reserved = special_tokens(tokenizer)
        closing = tokenizer.encode(after, add_special_tokens=False)
        end = next((token for token in closing if token in reserved), tokenizer.eos_token_id)
        if not found or end is None:
            raise cannot_be_tuned(config.folder, "its chat template has no place for an answer")
        self._lead = before[len(before.rstrip(" ")) :]  # a space belongs to the word after it
        self.end: int = end
        self.start = end  # it is never read, since the question stands in for it
        self.never_generated: Sequence[int] = sorted(reserved.keys() - {end})
        self.question = functools.lru_cache(_QUESTIONS_KEPT)(self._question)

    def __len__(self) -> int:
        return len(self._tokenizer)

    def __reduce__(self) -> tuple[Any, ...]:
        return ChatFormat, (self._config,)

    def __deepcopy__(self, _: Any) -> "ChatFormat":
        return self

    def words_of(self, sentence: str) -> list[str]:
        return tokenize(sentence)

    def encode(self, sentence: str) -> list[int]:
        plain = {"add_special_tokens": False, "split_special_tokens": True}
        return list(self._tokenizer.encode(self._lead + sentence.strip(), **plain))

    def decode(self, ids: Iterable[int]) -> str:
        return str(self._tokenizer.decode(list(ids), clean_up_tokenization_spaces=False)).strip()

    def save(self, folder: Path) -> None:
        """Writes nothing: the tokenizer is the base model's."""

    def _question(self, frames: int, prompt: str | None = None) -> Any:
        """Returns the processor's result for so many grey frames, up to the caption."""
        text = self._conversation(frames, prompt).rpartition(_ANSWER)[0].rstrip(" ")
        grey = Image.new("RGB", (self.side, self.side), (100, 100, 100))
        return processed(self.processor, [text], [[grey] * frames])

    def _conversation(self, frames: int, prompt: str | None) -> str:
        prompt = prompt or self._config.request.rule.prompt
        return conversation(self.processor, frames, prompt, _ANSWER)
