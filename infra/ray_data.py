"""Running stages, which are plain callables over a batch, in pools of Ray Data actors."""

import logging
import pickle
import warnings
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

import pyarrow as pa

from components.errors import InputError
from infra.budget import Pool
from infra.ray_runtime import is_verbose

T = TypeVar("T")
StageFactory = Callable[[], Callable[[list[T]], list[T]]]


def map_batches(
    batches: Sequence[list[T]], stages: Sequence[StageFactory[T]], pools: Sequence[Pool]
) -> Iterator[list[T]]:
    """Each batch after all stages, in any order. One pool runs them all, or each has its own."""
    import ray.data

    context = ray.data.DataContext.get_current()
    context.enable_progress_bars = context.print_on_execution_start = False
    logging.getLogger("ray.data").setLevel(logging.INFO if is_verbose() else logging.CRITICAL)
    warnings.filterwarnings("ignore", "`ray_remote_args`")  # max_restarts has no named parameter

    groups = [stages] if len(pools) == 1 else [[stage] for stage in stages]
    dataset: ray.data.Dataset = ray.data.from_arrow([_packed(batch) for batch in batches])
    for group, pool in zip(groups, pools, strict=True):
        dataset = dataset.map_batches(
            _Worker,
            fn_constructor_args=(group,),
            batch_size=None,
            batch_format="pyarrow",
            compute=ray.data.ActorPoolStrategy(size=pool.workers, max_tasks_in_flight_per_actor=2),
            num_cpus=pool.cpus,
            num_gpus=pool.gpus,
            max_restarts=0,  # the default is no limit, so a crash would repeat for ever
            runtime_env={"env_vars": {"OMP_NUM_THREADS": str(pool.threads)}},
        )
    for block in dataset.iter_batches(batch_size=None, batch_format="pyarrow", prefetch_batches=0):
        batch = _unpacked(block)
        if isinstance(batch[0], InputError):
            raise batch[0]
        yield batch


class _Worker:
    def __init__(self, factories: Sequence[StageFactory[Any]]) -> None:
        self._stages: list[Callable[[list[Any]], list[Any]]]
        try:
            self._stages = [make() for make in factories]
        except InputError as error:  # passed on as data, since Ray would bury its message
            refusal = [error]
            self._stages = [lambda _: refusal]

    def __call__(self, block: pa.Table) -> pa.Table:
        batch = _unpacked(block)
        for stage in self._stages:
            if not isinstance(batch[0], InputError):
                batch = stage(batch)
        return _packed(batch)


# One binary column keeps the schema the same in every block, whatever succeeded or failed.
def _packed(batch: list[Any]) -> pa.Table:
    return pa.table({"batch": pa.array([pickle.dumps(batch, protocol=5)], pa.large_binary())})


def _unpacked(block: pa.Table) -> list[Any]:
    return [item for cell in block.column("batch") for item in pickle.loads(cell.as_buffer())]
