"""What runs the language model over a clip's visual tokens, the question and its captions."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Any, NamedTuple

from torch import Tensor

from components.decoding.search import DecodeState
from components.methods.vlm.chat_format import ChatFormat


class Answer(NamedTuple):
    clip: int
    tokens: list[int]
    prompt: str | None = None  # None is the model's own


class Reader(ABC):
    """In each of its methods, `clips` holds the visual tokens (tokens, width) of each clip."""

    def __init__(self, network: Any, chat: ChatFormat, tokens_per_frame: int) -> None:
        self.network, self._chat, self.tokens_per_frame = network, chat, tokens_per_frame

    @abstractmethod
    def start(self, clips: Sequence[Tensor]) -> tuple[Tensor, DecodeState]:
        """Returns the logits of each clip's first token, and the state after its question."""

    @abstractmethod
    def step(self, tokens: Tensor, state: Any) -> tuple[Tensor, DecodeState]: ...

    @abstractmethod
    def forced(self, clips: Sequence[Tensor], captions: Sequence[Answer]) -> tuple[Tensor, Tensor]:
        """Returns the logits (rows, vocabulary) of whole captions.

        With them comes (captions, longest + 1): the row that predicts each token, and the end.
        """

    def question(self, clip: Tensor, prompt: str | None = None) -> Any:
        return self._chat.question(len(clip) // self.tokens_per_frame, prompt)
