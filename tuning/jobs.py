"""What passes between a sweep and the function that it tunes."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, Protocol, TypeVar

from tuning.study import Params

Job = TypeVar("Job")
Content = TypeVar("Content")
_Job = TypeVar("_Job", contravariant=True)

PROPOSAL, MESSAGE = "reelcap_proposal", "reelcap_message"  # keys in Tune's configs and results


@dataclass(frozen=True)
class Proposal(Generic[Job]):
    """A trial to run: the values that it tries, and all else that its function needs."""

    params: Params
    job: Job


@dataclass(frozen=True)
class Message(Generic[Content]):
    """News from a running trial. One with a score may be the trial's last."""

    content: Content
    percent: int = 0  # of its training
    score: float | None = None


Work = Callable[[Job, Callable[[Message[Content]], None]], None]


class Listener(Protocol[_Job, Content]):
    def heard(self, job: _Job, message: Message[Content]) -> None: ...
    def ended(self, job: _Job, crash: str | None) -> None: ...
