"""What passes between a sweep and the function that it tunes."""

from collections.abc import Callable
from typing import Any, NamedTuple, Protocol


class Message(NamedTuple):
    """From a running trial. With a score, it may be the trial's last."""

    content: Any
    percent: int = 0  # of its training
    score: float | None = None


Work = Callable[[Any, Callable[[Message], None]], None]


class Listener(Protocol):
    def heard(self, job: Any, message: Message) -> None: ...
    def ended(self, job: Any, crash: str | None) -> None: ...
