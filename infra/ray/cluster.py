"""What a Ray cluster has, what it could grow to, and waiting for it out loud."""

import contextlib
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import partial
from threading import Event, Thread

from components.base.errors import InputError
from components.base.lazy import lazy_imports
from components.base.progress import note
from infra.ray.autoscaler import possible_nodes
from infra.ray.budget import Resources
from infra.ray.runtime import is_local, living_nodes

with lazy_imports():
    import ray
    from ray._private.state import available_resources_per_node
    from ray.autoscaler.sdk import request_resources


_MOST_SECONDS_FOR_NEW_NODES, _SECONDS_BETWEEN_NOTES = 1200, 60
_SECONDS_BETWEEN_REQUESTS = 10
_SECONDS_FOR_A_RELEASE = 3  # what a finished step held shows as free a moment later


def is_one_machine() -> bool:
    return is_local() or all(node["NodeManagerAddress"] == "127.0.0.1" for node in ray.nodes())


def present() -> Resources:
    return _summed(living_nodes().values())


def free() -> Resources:
    """Returns what no other job holds."""
    living = living_nodes()
    return _summed(node for id_, node in available_resources_per_node().items() if id_ in living)


def possible() -> Resources:
    """Returns the resources with every node that an autoscaler may add."""
    most = _summed(possible_nodes())
    return max(present(), most, key=lambda resources: (resources.gpus, resources.cpus))


@contextlib.contextmanager
def asking_for(cpus: int, gpus: int) -> Iterator[None]:
    """Has the autoscaler, if there is one, grow the cluster to this or as near as it may."""
    if (most := possible()) == present():
        yield
        return
    gpus = min(gpus, most.gpus)  # a request that can't be met whole is ignored whole
    ask, is_done = partial(request_resources, min(cpus, most.cpus), [{"GPU": 1}] * gpus), Event()

    def keep_asking() -> None:
        """A cluster has only one request, which another job may replace or withdraw."""
        while not is_done.wait(_SECONDS_BETWEEN_REQUESTS):
            ask()

    ask()
    (asking := Thread(target=keep_asking, daemon=True)).start()
    try:
        yield
    finally:
        is_done.set()
        asking.join()
        request_resources(0)


def wait_for(enough: Callable[[Resources], bool], what: str) -> Resources:
    """Returns the free resources, once they are enough.

    Other jobs may take any time; new nodes may not.
    """
    if is_local():
        return present()
    started = time.monotonic()
    noted = -float(_SECONDS_BETWEEN_NOTES)
    while True:
        found, everything, waited = free(), present(), time.monotonic() - started
        if enough(found) and (found.cpus == everything.cpus or waited > _SECONDS_FOR_A_RELEASE):
            return found
        if not enough(possible()) or (
            not enough(everything) and waited > _MOST_SECONDS_FOR_NEW_NODES
        ):
            raise InputError(
                f"The Ray cluster has {everything.cpus} CPUs and {everything.gpus} GPUs, and this "
                f"needs {what}. Add a worker node, or see why none starts; then run again."
            )
        if waited > _SECONDS_FOR_A_RELEASE and waited - noted > _SECONDS_BETWEEN_NOTES:
            cause = "other jobs hold them" if enough(everything) else "nodes are starting"
            note(f"Waiting for {what}: {cause}.")
            noted = waited
        time.sleep(0.3)


def _summed(each: Iterable[Mapping[str, float]]) -> Resources:
    working = [node for node in each if node.get("CPU", 0) >= 1 or node.get("GPU", 0) >= 1]
    cpus = tuple(sorted(int(node.get("CPU", 0)) for node in working))
    gpus = sum(int(node.get("GPU", 0)) for node in working)
    # An autoscaler's node types may not state their memory.
    memory = sum(node.get("memory", 2**31 * node.get("CPU", 0)) for node in working)
    return Resources(sum(cpus), gpus, memory, cpus)
