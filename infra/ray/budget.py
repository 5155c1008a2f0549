"""Dividing CPUs, GPUs and memory between workers, so that no request waits for ever."""

import math
import os
from collections.abc import Sequence
from dataclasses import dataclass

from components.base.errors import InputError

_BYTES_PER_NETWORK_WORKER = 2 * 2**30
_BYTES_PER_TRIAL = 3 * 2**30
_MOST_THREADS_PER_TRAINER = 16  # small matrices gain nothing from more


@dataclass(frozen=True)
class Resources:
    cpus: int
    gpus: int
    memory_bytes: float
    node_cpus: tuple[int, ...] = ()  # none: all on one machine

    def cpus_each(self, workers: int, most: int | None = None) -> int:
        """Returns the most that so many workers can have, given that none spans two nodes."""
        nodes = self.node_cpus or (self.cpus,)
        shares = range(min(max(nodes), most or self.cpus), 0, -1)
        return next((each for each in shares if sum(n // each for n in nodes) >= workers), 0)

    @property
    def has_gpus_among_nodes(self) -> bool:
        """If so, a worker's share of CPUs is unknown: the GPUs' nodes may be the small ones."""
        return self.gpus > 0 and len(self.node_cpus) > 1

    @property
    def trainers(self) -> int:
        return self.gpus or self.cpus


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


def extraction_pools(resources: Resources, batches: int, apart: bool = False) -> list[Pool]:
    """Returns a pool that decodes and one that runs the networks, or on CPUs one that does both.

    With `apart`, there are two even on CPUs. Each CPU then has a worker of each, and serves
    whichever has work.
    """
    _require_a_cpu(resources)
    most = max(1, min(batches, int(resources.memory_bytes // _BYTES_PER_NETWORK_WORKER)))
    workers = min(resources.cpus, most)
    if resources.gpus:
        networks = Pool(min(resources.gpus, batches), cpus=0, gpus=1)
        return [Pool(max(1, min(resources.cpus - networks.workers, most)), cpus=1), networks]
    return [Pool(workers, 0.5)] * 2 if apart else [Pool(workers, resources.cpus_each(workers))]


def is_outgrown(
    pools: Sequence[Pool], resources: Resources, spare: Resources, batches: int
) -> bool:
    """Returns whether a pool would grow by half, if it started again with what is spare too."""
    cpus = int(sum(pool.workers * pool.cpus for pool in pools))
    gpus = int(sum(pool.workers * pool.gpus for pool in pools))
    room = Resources(max(1, cpus + spare.cpus), gpus + spare.gpus, resources.memory_bytes)
    pairs = zip(extraction_pools(room, batches)[::-1], pools[::-1], strict=False)
    return any(new.workers >= 1.5 * old.workers for new, old in pairs)


def training_pool(resources: Resources, workers: int) -> Pool:
    _require_a_cpu(resources)
    room, kind = resources.trainers, "GPU" if resources.gpus else "CPU"
    if workers > room:
        raise InputError(
            f"train.workers is {workers}, but each needs a {kind} and Ray has {room}. "
            f"Set train.workers={room} or less."
        )
    if resources.has_gpus_among_nodes:
        return Pool(workers, cpus=0, gpus=1)
    # Each GPU keeps its share of the CPUs, or one training would leave the other GPUs idle.
    cpus = resources.cpus_each(resources.gpus or workers, _MOST_THREADS_PER_TRAINER)
    return Pool(workers, cpus, gpus=min(resources.gpus, 1))


def trial_pool(resources: Resources, trainings: int, per_gpu: int) -> Pool:
    """Sizes one-device trials. A core each trains more than all cores on one trial would."""
    _require_a_cpu(resources)
    room = resources.gpus * per_gpu or int(resources.memory_bytes // _BYTES_PER_TRIAL)
    workers = max(1, min(trainings, room, resources.cpus))
    cpus = resources.cpus_each(workers, _MOST_THREADS_PER_TRAINER)
    if resources.has_gpus_among_nodes:
        cpus = 1
    sharing = math.ceil(workers / resources.gpus) if resources.gpus else 0
    return Pool(workers, cpus, math.floor(1000 / sharing) / 1000 if sharing else 0)


def launcher_pool(resources: Resources, workers: int) -> Pool:
    """Sizes trials that only start Ray Train's workers, and so must leave every CPU to those."""
    each = training_pool(resources, workers)
    room = resources.gpus // workers if each.gpus else resources.cpus // (workers * int(each.cpus))
    return Pool(max(1, room), cpus=0)


def _require_a_cpu(resources: Resources) -> None:
    if resources.cpus < 1:
        raise InputError("The Ray cluster has no CPUs. Start a worker node, or unset RAY_ADDRESS.")
