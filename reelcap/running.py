"""What every command shares: where output goes, and the exit status."""

import errno
import json
import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated, Any

import typer
from rich.console import Console

from components.errors import InputError
from components.progress import note, plain_console
from infra.home import home_name

Json = Annotated[bool, typer.Option("--json", description="Print one JSON document.")]
Verbose = Annotated[bool, typer.Option("--verbose", description="Show the libraries' logs.")]
Show = Callable[[Any, Callable[[Any, Console], None]], None]

BAD_INPUT, SOME_FAILED, INTERRUPTED = 2, 3, 130
_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_REFUSED = (errno.EACCES, errno.EPERM, errno.EROFS, errno.ELOOP)


@contextmanager
def running(as_json: bool, verbose: bool) -> Iterator[Show]:
    """Yields `show(result, how to display it)`, the only way to reach standard output."""
    logging.getLogger("reelcap").setLevel(logging.DEBUG if verbose else logging.INFO)
    # By descriptor, since native libraries and child processes print too.
    with open(os.dup(1), "w", encoding="utf-8", errors="backslashreplace") as output:
        os.dup2(2, 1)

        def show(result: Any, display: Callable[[Any, Console], None]) -> None:
            sys.stdout.flush()
            if as_json:
                print(json.dumps(result, ensure_ascii=False), file=output)
            else:
                display(result, plain_console(output))
            if _some_failed(result):
                raise typer.Exit(SOME_FAILED)

        try:
            yield show
        except InputError as error:
            note(f"Error: {error}")
            raise typer.Exit(BAD_INPUT) from None
        except Exception as error:
            if not (problem := _disk_problem(error)):
                raise
            note(f"Error: {problem}")
            raise typer.Exit(BAD_INPUT) from None
        except KeyboardInterrupt:
            note(
                "Interrupted. Stored features, captions and checkpoints are kept for the next run."
            )
            raise typer.Exit(INTERRUPTED) from None


def _disk_problem(error: Exception) -> str | None:
    """Libraries wrap these in errors of their own, so their text is all there is to go by."""
    if isinstance(error, OSError) and error.filename and error.errno in _REFUSED:
        return f"{error.filename}: {error.strerror}. Fix its permissions or links, and run again."
    full = [*map(os.strerror, _FULL), "database or disk is full"]
    if reason := next((text for text in full if text in str(error)), None):
        place = getattr(error, "filename", None) or f"REELCAP_HOME, {home_name()}"
        return f"{place}: {reason}. Free some space, and run again: what is done is kept."
    return None


def _some_failed(result: Any) -> bool:
    if isinstance(result, list):
        return any("error" in row for row in result)
    return bool(result.get("failed") or result.get("failed_trials"))
