"""Running stages, which are plain callables over a batch, in pools of Ray Data actors.

The work goes in rounds. Each starts pools that fit what is free, and takes the batches that are
not done yet. A dead worker or a grown cluster ends the round. Left to itself, Ray would restart
a worker without limit, and wait for ever for a node that never returns.
"""

import contextlib
import pickle
import time
from collections.abc import Callable, Generator, Iterator, Sequence
from typing import Any

import pyarrow as pa

from components.base.errors import BugError, InputError, for_another_process
from components.base.lazy import lazy_imports
from components.base.progress import note
from components.io.locations import Location
from infra.process import tune_process
from infra.ray import budget, cluster
from infra.ray.budget import Pool
from infra.ray.gpus import require_given_gpu
from infra.ray.pool_watch import report_for_duty, watching_pools
from infra.ray.runtime import is_local, quieten, reason_of, worker_settings
from infra.ray.sharing import require_shared

with lazy_imports():
    import ray
    from ray import data as ray_data


type Stage[T] = Callable[[list[T]], list[T]]
type StageFactory[T] = Callable[[], Stage[T]]

_MOST_FRUITLESS_ROUNDS = 3
_SECONDS_BETWEEN_LOOKS = 60  # at whether the cluster has grown; a new round costs about 20
_BATCHES_WORTH_A_CPU, _BATCHES_WORTH_A_GPU = 16, 64  # of new nodes
_BLOCKS_PER_WORKER, _MOST_BATCHES_PER_BLOCK = 64, 32


class _WorkerDiedError(Exception):
    """What a worker that Ray has restarted answers, in place of doing any work."""


def map_batches[T](
    batches: Sequence[list[T]], stages: Sequence[StageFactory[T]], reads: Sequence[Location] = ()
) -> Iterator[list[T]]:
    """Yields each batch once, after all stages, in any order. The workers must see `reads`."""
    left, fruitless = dict(enumerate(batches)), 0
    wanted = (1 + len(left) // worth for worth in (_BATCHES_WORTH_A_CPU, _BATCHES_WORTH_A_GPU))
    with cluster.asking_for(*wanted):
        while before := len(left):
            try:
                pools = _fitting_pools(len(left), len(stages))
                require_shared(reads)
                with contextlib.closing(_round(left, stages, pools)) as done:
                    yield from _until_outgrown(done, left, pools)
            except (ray.exceptions.RayError, _WorkerDiedError) as error:
                fruitless = fruitless + 1 if len(left) == before else 0
                if fruitless == _MOST_FRUITLESS_ROUNDS:
                    raise InputError(
                        f"Ray's workers keep failing ({reason_of(error)}). They may lack memory. "
                        "What is done is kept: run again with --verbose."
                    ) from None
                note(f"A worker was lost ({reason_of(error)}). The work goes on without it.")
                # What was under way comes last, in case it was the cause.
                for number in list(left)[: 1 + len(left) // _MOST_FRUITLESS_ROUNDS]:
                    left[number] = left.pop(number)


def _fitting_pools(batches: int, stages: int) -> list[Pool]:
    gpus = min(cluster.possible().gpus, 1)
    room = cluster.wait_for(lambda r: r.cpus > 0 and r.gpus >= gpus, "a GPU" if gpus else "a CPU")
    return budget.extraction_pools(room, batches, apart=stages > 1 and not is_local())[-stages:]


def _until_outgrown[T](
    done: Iterator[tuple[int, list[T]]], left: dict[int, list[T]], pools: Sequence[Pool]
) -> Iterator[list[T]]:
    looked, left_then = time.monotonic(), len(left)
    for number, batch in done:
        del left[number]
        yield batch
        if not is_local() and time.monotonic() - looked > _SECONDS_BETWEEN_LOOKS:
            is_long = len(left) > 2 * (left_then - len(left))
            if is_long and budget.is_outgrown(pools, cluster.present(), cluster.free(), len(left)):
                note("More of the cluster is free, so the pools grow.")
                return
            looked, left_then = time.monotonic(), len(left)


def _round[T](
    batches: dict[int, list[T]],
    stages: Sequence[StageFactory[T]],
    pools: Sequence[Pool],
) -> Generator[tuple[int, list[T]]]:
    quieten("ray.data")

    rows = list(batches.items())
    size = len(rows) // (_BLOCKS_PER_WORKER * pools[0].workers)
    size = min(max(size, 1), _MOST_BATCHES_PER_BLOCK)
    blocks = [_packed(rows[start : start + size]) for start in range(0, len(rows), size)]
    dataset = ray_data.from_blocks(blocks)
    context = dataset.context  # its own copy, so that the user's datasets are not affected
    context.enable_progress_bars = context.print_on_execution_start = False
    context.target_max_block_size = 1  # so that each batch is passed on as soon as it is done
    context.actor_task_retry_on_errors = False
    groups = [stages] if len(pools) == 1 else [stages[:1], stages[1:]]
    with watching_pools(pools) as roll:
        for number, (group, pool) in enumerate(zip(groups, pools, strict=True)):
            actors = ray_data.ActorPoolStrategy(size=pool.workers, max_tasks_in_flight_per_actor=2)
            dataset = dataset.map_batches(
                _Worker,
                fn_constructor_args=(group, roll, number),
                batch_size=None,
                batch_format="pyarrow",
                compute=actors,
                num_cpus=pool.cpus,
                num_gpus=pool.gpus,
                runtime_env={
                    "env_vars": worker_settings() | {"OMP_NUM_THREADS": str(pool.threads)}
                },
            )
        done = dataset.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0)
        for number, batch in (row for block in done for row in _unpacked(block)):
            if isinstance(batch, Exception):
                raise batch
            yield number, batch


class _Worker:
    """Passes its errors on as data, since Ray would bury their messages."""

    def __init__(self, factories: Sequence[StageFactory[Any]], roll: Any, pool: int) -> None:
        self._stages: list[Stage[Any]] = []
        self._failure: _WorkerDiedError | InputError | BugError | None = None
        report_for_duty(roll, pool)
        if ray.get_runtime_context().was_current_actor_reconstructed:
            self._failure = _WorkerDiedError("its process died")
            return
        tune_process()
        try:
            require_given_gpu()
            self._stages = [make() for make in factories]
        except Exception as error:
            self._failure = for_another_process(error)

    def __call__(self, block: pa.Table) -> Iterator[pa.Table]:
        for number, batch in _unpacked(block):
            try:
                for stage in () if isinstance(batch, Exception) else self._stages:
                    batch = stage(batch)
            except Exception as error:
                batch = for_another_process(error)
            yield _packed([(number, self._failure or batch)])


# One binary column keeps the schema the same in every block, whatever succeeded or failed.
def _packed(rows: Sequence[tuple[int, Any]]) -> pa.Table:
    return pa.table({"batch": pa.array([pickle.dumps(rows, protocol=5)], pa.large_binary())})


def _unpacked(block: pa.Table) -> list[tuple[int, Any]]:
    return [row for cell in block.column("batch") for row in pickle.loads(cell.as_buffer())]
