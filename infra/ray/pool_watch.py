"""Ending pools of Ray Data actors that would otherwise wait for ever, on a cluster.

That happens when a dead worker has nowhere to start again, or when two jobs start at once and each
gets the resources that the other's second pool needs. If a node is lost before its workers have
started, Ray Data still counts them, and lets the others do only a batch every ten seconds.
"""

import random
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from components.base.lazy import lazy_imports
from infra.ray.budget import Pool
from infra.ray.runtime import is_local, living_nodes, on_node

with lazy_imports():
    import ray
    from ray.util.queue import Queue


_SECONDS_BETWEEN_LOOKS = 0.5
_LEAST_SECONDS_FOR_ALL_POOLS = 120  # from the first worker's start


def report_for_duty(roll: Any, pool: int) -> None:
    """Each worker calls this as it starts, with what `watching_pools` gave."""
    if roll is not None:
        context = ray.get_runtime_context()
        roll.put((context.current_actor, context.get_node_id(), pool))


@contextmanager
def watching_pools(pools: Sequence[Pool]) -> Iterator[Any]:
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


class _Watched:
    """A worker, which is asked again and again whether it is there."""

    def __init__(self, handle: Any, node: str, pool: int) -> None:
        self.handle, self.node, self.pool = handle, node, pool
        self._silences, self._question = 0, self._ask()

    def is_being_restarted(self) -> bool:
        """One that is busy answers late, and one that Ray Data has dismissed is simply dead."""
        if ray.wait([self._question], timeout=0)[0]:
            try:
                ray.get(self._question)
                self._silences = 0
            except ray.exceptions.RayError as error:
                self._silences += isinstance(error, ray.exceptions.ActorUnavailableError)
            self._question = self._ask()
        return self._silences > 1  # a dismissal may look so once

    def _ask(self) -> Any:
        return self.handle.__ray_ready__.options(max_task_retries=0).remote()


def _could_hold(nodes: Sequence[dict[str, float]], pools: Sequence[Pool]) -> bool:
    cpus, gpus = (sum(node.get(kind, 0) for node in nodes) for kind in ("CPU", "GPU"))
    has_cpus = sum(pool.workers * pool.cpus for pool in pools) <= cpus
    return has_cpus and sum(pool.workers * pool.gpus for pool in pools) <= gpus


def _watch(roll: Any, pools: Sequence[Pool], finished: threading.Event) -> None:
    workers: list[_Watched] = []
    # The limit varies, so that two jobs don't give up and meet again in the same moment.
    limit, waiting_since = random.uniform(1, 2) * _LEAST_SECONDS_FOR_ALL_POOLS, time.monotonic()
    is_over = is_stuck = False
    while not is_over:
        is_over = finished.wait(_SECONDS_BETWEEN_LOOKS)
        waiting_since = waiting_since if workers else time.monotonic()
        workers += (_Watched(*worker) for worker in roll.get_nowait_batch(roll.qsize()))
        is_short = len({worker.pool for worker in workers}) < len(pools)
        is_stuck |= is_short and time.monotonic() - waiting_since > limit
        nodes = living_nodes()
        is_stuck |= not {worker.node for worker in workers} <= nodes.keys()
        is_stuck |= not _could_hold(list(nodes.values()), pools)
        is_stuck |= any(worker.is_being_restarted() for worker in workers)
        while workers and (is_stuck or is_over):
            ray.kill(workers.pop().handle, no_restart=True)
