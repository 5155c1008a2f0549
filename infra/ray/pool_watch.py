"""Ending pools of Ray Data actors that would otherwise wait for ever, on a cluster.

That happens when a worker's node is gone, or when two jobs start at once and each gets the
resources that the other's second pool needs.
"""

import random
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from components.base.lazy import lazy_imports
from infra.ray.runtime import is_local, living_nodes, on_node

with lazy_imports():
    import ray
    from ray.util.queue import Queue


_SECONDS_BETWEEN_LOOKS = 1.0
_LEAST_SECONDS_FOR_ALL_POOLS = 120  # from the first worker's start


def report_for_duty(roll: Any, pool: int) -> None:
    """Each worker calls this as it starts, with what `watching_pools` gave."""
    if roll is not None:
        context = ray.get_runtime_context()
        roll.put((context.current_actor, context.get_node_id(), pool))


@contextmanager
def watching_pools(pools: int) -> Iterator[Any]:
    """Yields the roll that workers report to. All of them are ended with the block."""
    if is_local():
        yield None
        return
    roll = Queue(actor_options=on_node(ray.get_runtime_context().get_node_id()))
    finished = threading.Event()
    watcher = threading.Thread(target=_watch, args=(roll, pools, finished), daemon=True)
    watcher.start()
    try:
        yield roll
    finally:
        finished.set()
        watcher.join()
        roll.shutdown(force=True)


def _watch(roll: Any, pools: int, finished: threading.Event) -> None:
    workers: list[Any] = []
    nodes, staffed = set[str](), set[int]()
    # The limit varies, so that two jobs don't give up and meet again in the same moment.
    limit, waiting_since = random.uniform(1, 2) * _LEAST_SECONDS_FOR_ALL_POOLS, time.monotonic()
    is_over = is_stuck = False
    while not is_over:
        is_over = finished.wait(_SECONDS_BETWEEN_LOOKS)
        waiting_since = waiting_since if staffed else time.monotonic()
        for worker, node, pool in roll.get_nowait_batch(roll.qsize()):
            workers.append(worker)
            nodes.add(node)
            staffed.add(pool)
        is_stuck |= len(staffed) < pools and time.monotonic() - waiting_since > limit
        is_stuck |= not nodes.issubset(living_nodes())
        while workers and (is_stuck or is_over):
            ray.kill(workers.pop(), no_restart=True)
