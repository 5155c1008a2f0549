"""What every command shares: where output goes, and the exit status."""

import errno
import json
import logging
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from components.base.errors import InputError
from components.base.progress import note, plain_console
from infra.home import home_name
from reelcap.results import Result

Json = Annotated[bool, typer.Option("--json", description="Print one JSON document.")]
Verbose = Annotated[bool, typer.Option("--verbose", description="Show the libraries' logs.")]

BAD_INPUT, SOME_FAILED, INTERRUPTED = 2, 3, 130
_FULL = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_REFUSED = (errno.EACCES, errno.EPERM, errno.EROFS, errno.ELOOP)


@contextmanager
def running(as_json: bool, verbose: bool) -> Iterator[Callable[[Result], None]]:
    """Yields `show(result)`, the only way to reach standard output."""
    logging.getLogger("reelcap").setLevel(logging.DEBUG if verbose else logging.INFO)
    # By descriptor, since native libraries and child processes print too.
    with open(os.dup(1), "w", encoding="utf-8", errors="backslashreplace") as output:
        os.dup2(2, 1)

        def show(result: Result) -> None:
            sys.stdout.flush()
            if as_json:
                print(json.dumps(result.as_json(), ensure_ascii=False), file=output)
            else:
                result.print_to(plain_console(output))
            if result.has_failures:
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
