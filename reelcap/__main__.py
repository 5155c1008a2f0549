"""The `reelcap` process."""

import atexit
import gc
import os
import signal
import sys


def main() -> None:
    # Imports and clip tables make millions of objects that live to the end. Searching them for
    # garbage would take a fifth of a short command's time, and freeing them a second more.
    gc.set_threshold(200_000)
    statuses: list[int] = []
    atexit.register(_leave, statuses)  # first, so that it runs after the libraries' own
    # A stopped job or a reclaimed machine saves what is done, as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    from reelcap.cli import app

    try:
        app(prog_name="reelcap")
    except SystemExit as ending:
        statuses += [ending.code] if isinstance(ending.code, int) else []
        raise


def _leave(statuses: list[int]) -> None:
    for status in statuses:
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(status)


if __name__ == "__main__":
    main()
