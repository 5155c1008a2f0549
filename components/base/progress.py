"""Progress bars and notes, on standard error."""

import functools
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import IO, Any

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

_LOG_EVERY_SECONDS = 20
# Paths and captions pass through, so none is read as markup. A notebook gets plain text too.
PLAIN_TEXT: dict[str, Any] = {
    **dict.fromkeys(("markup", "highlight", "emoji", "force_jupyter"), False),
    "soft_wrap": True,
}


def plain_console(file: IO[str] | None = None) -> Console:
    """Writes to standard error, unless it is given a file."""
    return Console(file=file, stderr=True, **PLAIN_TEXT)


console = plain_console()


def note(message: str) -> None:
    console.print(message)


@functools.cache
def note_once(message: str) -> None:
    """Says the message only once, where it would otherwise be said for every trial of a sweep."""
    note(message)


class Bar:
    """Count, rate and time left: live on a terminal, and a line now and then in a log."""

    def __init__(self, display: Progress, label: str, total: int, unit: str, done: int) -> None:
        self._display, self._label, self._total, self._unit = display, label, total, unit
        self._task = display.add_task(label, total=total, completed=done, status="starting")
        self._done = self._done_at_start = done
        self._started = self._logged = time.monotonic()

    def advance(self, count: int = 1, remark: str = "") -> None:
        self._done += count
        now = time.monotonic()
        rate = (self._done - self._done_at_start) / max(now - self._started, 1e-6)
        status = f"{self._done}/{self._total}"
        if rate:
            pace = f"{rate:,.1f} {self._unit}/s" if rate >= 0.5 else f"{1 / rate:,.0f} s each"
            left = timedelta(seconds=round(max(0, self._total - self._done) / rate))
            status += f", {pace}, {left} left"
        status = f"{status} {remark}".rstrip()
        self._display.update(self._task, completed=self._done, status=status)
        if not console.is_terminal and now - self._logged > _LOG_EVERY_SECONDS:
            self._logged = now
            note(f"{self._label}: {status}")


@contextmanager
def progress(label: str, total: int, unit: str, done: int = 0) -> Iterator[Bar]:
    columns = (
        TextColumn("{task.description}", markup=False),
        BarColumn(bar_width=20),
        TextColumn("{task.fields[status]}", markup=False),
    )
    with Progress(
        *columns,
        console=console,
        disable=not console.is_terminal,
        transient=True,
        refresh_per_second=4,
    ) as display:
        yield Bar(display, label, total, unit, done)
