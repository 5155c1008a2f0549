"""Dividing CPUs, GPUs and memory between workers, so that no request waits for ever."""

import math
import os
from dataclasses import dataclass

from components.errors import InputError

_BYTES_PER_NETWORK_WORKER = 2 * 2**30
_BYTES_PER_TRIAL = 3 * 2**30
_MOST_THREADS_PER_TRAINER = 16  # small matrices gain nothing from more


@dataclass(frozen=True)
class Resources:
    cpus: int
    gpus: int
    memory_bytes: float


@dataclass(frozen=True)
class Pool:
    workers: int
    cpus: float  # each
    gpus: float = 0

    @property
    def threads(self) -> int:
        return max(1, int(self.cpus))


def usable_cpus() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def cluster_resources() -> Resources:
    import ray

    found = ray.cluster_resources()
    return Resources(int(found.get("CPU", 0)), int(found.get("GPU", 0)), found.get("memory", 0))


def extraction_pools(resources: Resources, batches: int) -> list[Pool]:
    """One pool that decodes and runs the networks; with GPUs, a pool for each of the two."""
    _require_a_cpu(resources)
    most = max(1, min(batches, int(resources.memory_bytes // _BYTES_PER_NETWORK_WORKER)))
    if not resources.gpus:
        workers = min(resources.cpus, most)
        return [Pool(workers, resources.cpus // workers)]
    networks = Pool(min(resources.gpus, batches), cpus=0, gpus=1)
    return [Pool(max(1, min(resources.cpus - networks.workers, most)), cpus=1), networks]


def training_pool(resources: Resources, workers: int) -> Pool:
    _require_a_cpu(resources)
    room, kind = (resources.gpus, "GPU") if resources.gpus else (resources.cpus, "CPU")
    if workers > room:
        raise InputError(
            f"train.workers is {workers}, but each needs a {kind} and Ray has {room}. "
            f"Set train.workers={room} or less."
        )
    cpus = min(resources.cpus // workers, _MOST_THREADS_PER_TRAINER)
    return Pool(workers, cpus, gpus=min(resources.gpus, 1))


def trial_pool(resources: Resources, trainings: int, per_gpu: int) -> Pool:
    """For one-device trials. A core each trains more than all cores on one trial would."""
    _require_a_cpu(resources)
    room = resources.gpus * per_gpu or int(resources.memory_bytes // _BYTES_PER_TRIAL)
    workers = max(1, min(trainings, room, resources.cpus))
    cpus = min(resources.cpus // workers, _MOST_THREADS_PER_TRAINER)
    sharing = math.ceil(workers / resources.gpus) if resources.gpus else 0
    return Pool(workers, cpus, math.floor(1000 / sharing) / 1000 if sharing else 0)


def launcher_pool(resources: Resources, workers: int) -> Pool:
    """For trials that only start Ray Train's workers, and so must leave every CPU to those."""
    each = training_pool(resources, workers)
    room = resources.cpus // max(1, workers * int(each.cpus))
    return Pool(max(1, min(room, resources.gpus // workers or room)), cpus=0)


def _require_a_cpu(resources: Resources) -> None:
    if resources.cpus < 1:
        raise InputError("The Ray cluster has no CPUs. Start a worker node, or unset RAY_ADDRESS.")
