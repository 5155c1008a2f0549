"""What passes between a sweep and the function that it tunes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Protocol

from tuning.study import Params

PROPOSAL, MESSAGE = "reelcap_proposal", "reelcap_message"  # keys in Tune's configs and results


@dataclass(frozen=True)
class Proposal[Job]:
    """A trial to run: the values that it tries, and all else that its function needs."""

    params: Params
    job: Job


@dataclass(frozen=True)
class Message[Content]:
    """News from a running trial. One with a score may be the trial's last."""

    content: Content
    percent: int = 0  # of its training
    score: float | None = None


type Work[Job, Content] = Callable[[Job, Callable[[Message[Content]], None]], None]


class Listener[Job, Content](Protocol):
    def heard(self, job: Job, message: Message[Content]) -> None: ...
    def ended(self, job: Job, crash: str | None) -> None: ...
