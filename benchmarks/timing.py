"""Timing, and the tables that the benchmarks print."""

import contextlib
import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple
from unittest import mock

import psutil

Work = Callable[[], object]


class Finished(NamedTuple):
    seconds: float
    output: str
    peak_bytes: int  # of the process itself, or with its children; 0 unless asked for


def seconds(work: Work, repeats: int = 1) -> float:
    return in_turns([work], repeats)[0]


def in_turns(works: list[Work], repeats: int) -> list[float]:
    """Each one's median. They take turns, so that a slow spell of the machine falls on all."""
    times: list[list[float]] = [[] for _ in works]
    for _ in range(repeats):
        for work, own in zip(works, times, strict=True):
            started = time.perf_counter()
            work()
            own.append(time.perf_counter() - started)
    return list(map(statistics.median, times))


@contextlib.contextmanager
def new_home() -> Iterator[Path]:
    """An empty REELCAP_HOME, for this process and those that it starts."""
    with tempfile.TemporaryDirectory() as home, mock.patch.dict(os.environ, REELCAP_HOME=home):
        yield Path(home)


def process(module: str, *arguments: object, status: int = 0, watch: str = "") -> Finished:
    """Runs `python -m module`. watch: "self" or "family", whose memory to follow."""
    command, peak = [sys.executable, "-m", module, *map(str, arguments)], 0
    with tempfile.TemporaryFile("w+") as output, tempfile.TemporaryFile("w+") as errors:
        started = time.perf_counter()
        running = subprocess.Popen(command, stdout=output, stderr=errors)
        while watch and running.poll() is None:
            with contextlib.suppress(psutil.Error):
                parent = psutil.Process(running.pid)
                children = parent.children(recursive=True) if watch == "family" else []
                peak = max(peak, sum(own.memory_info().rss for own in (parent, *children)))
            time.sleep(0.05)
        running.wait()
        took = time.perf_counter() - started
        output.seek(0)
        errors.seek(0)
        if running.returncode != status:
            raise SystemExit(errors.read())
        return Finished(took, output.read(), peak)


def command(module: str, *arguments: object, status: int = 0) -> Work:
    return lambda: process(module, *arguments, status=status)


def reelcap_json(*arguments: object) -> Any:
    return json.loads(process("reelcap", *arguments, "--json").output)


def print_cells(*cells: object, header: bool = False) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)
    if header:
        print_cells(*["---"] * len(cells))


def print_header() -> None:
    print_cells("Work", "reelcap", "Peer", "Its figure", "Ratio", header=True)


def print_row(work: str, ours: float, peer: str, theirs: float) -> None:
    print_cells(work, f"{ours:.3g} s", peer, f"{theirs:.3g} s", f"{theirs / ours:.2f}×")


def print_rates(work: str, ours: float, peer: str, theirs: float) -> None:
    print_cells(work, f"{ours:.4g}/s", peer, f"{theirs:.4g}/s", f"{ours / theirs:.2f}×")
