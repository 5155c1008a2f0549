"""Timing, and the table that every benchmark prints."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable


def seconds(work: Callable[[], object], repeats: int = 1) -> float:
    """The median."""
    times = []
    for _ in range(repeats):
        started = time.perf_counter()
        work()
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def process_seconds(module: str, *arguments: object, repeats: int = 1) -> float:
    """Of `python -m module`, each time with an empty REELCAP_HOME."""

    def run() -> None:
        with tempfile.TemporaryDirectory() as home:
            command = [sys.executable, "-m", module, *map(str, arguments)]
            environment = os.environ | {"REELCAP_HOME": home}
            done = subprocess.run(command, env=environment, capture_output=True, text=True)
        if done.returncode:
            raise SystemExit(done.stderr)

    return seconds(run, repeats)


def print_header() -> None:
    print("| Work | reelcap | Peer | Its time | Ratio |\n| --- | --- | --- | --- | --- |")


def print_row(work: str, ours: float, peer: str, theirs: float) -> None:
    print(f"| {work} | {ours:.3g} s | {peer} | {theirs:.3g} s | {theirs / ours:.2f}× |", flush=True)
