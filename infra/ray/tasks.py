"""Running one function on a device that Ray has set aside for it."""

import os
from collections.abc import Callable

from components.base.errors import BugError, InputError, for_another_process
from components.base.lazy import lazy_imports
from infra.ray.budget import Pool
from infra.ray.gpus import require_given_gpu
from infra.ray.runtime import worker_settings

with lazy_imports():
    import ray
    import torch


def run_as_task[T](work: Callable[[], T], pool: Pool) -> T:
    """Calls `work()` in another process, which has the CPUs and the GPU of one of the pool."""
    variables = worker_settings()

    def task() -> T | InputError | BugError:
        os.environ.update(variables)
        torch.set_num_threads(pool.threads)
        try:
            require_given_gpu()
            return work()
        except Exception as error:
            return for_another_process(error)  # as data, since Ray would bury its message

    # By default, a trial's task would have to fit in the trial's own resources.
    remote = ray.remote(num_cpus=pool.cpus, num_gpus=pool.gpus, scheduling_strategy="DEFAULT")(task)
    result: T | InputError | BugError = ray.get(remote.remote())
    if isinstance(result, InputError | BugError):
        raise result
    return result
