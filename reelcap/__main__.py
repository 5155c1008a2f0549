"""The `reelcap` process."""

import atexit
import os
import signal
import sys

from components.base.lazy import lazy_imports
from infra.process import tune_process

with lazy_imports():
    from reelcap.cli.commands import app


def main() -> None:
    tune_process()
    statuses: list[int] = []
    atexit.register(_leave, statuses)  # first, so that it runs after the libraries' own
    # A stopped job or a reclaimed machine saves what is done, as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app(prog_name="reelcap")
    except SystemExit as ending:
        statuses += [ending.code] if isinstance(ending.code, int) else []
        raise


def _leave(statuses: list[int]) -> None:
    """Without freeing every object, which would take a second."""
    for status in statuses:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)


if __name__ == "__main__":
    main()
