"""Running one function on several workers under Ray Train, and hearing from it as it goes."""

import pickle
import signal
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

from components.base.errors import BugError, InputError, for_another_process
from components.base.lazy import lazy_imports
from components.base.progress import note
from infra.process import TRAINER_ENVIRONMENT
from infra.ray import budget, cluster
from infra.ray.gpus import require_given_gpu, tell_deepspeed_the_device
from infra.ray.runtime import (
    keeping_handler,
    on_node,
    quieten,
    reason_of,
    start_ray,
    worker_settings,
)
from infra.ray.sharing import ray_storage, require_shared_home

with lazy_imports():
    import ray
    import torch
    from ray import train as ray_train
    from ray.train import RunConfig, ScalingConfig
    from ray.train.torch import TorchTrainer
    from ray.util.queue import Queue

    from components.hardware.devices import is_out_of_memory
    from infra.ray.train_backend import OneMachineConfig


Send = Callable[[Any], None]

_NOTHING = b""
_MOST_QUICK_FAILURES, _QUICK_SECONDS = 3, 300


def run_on_workers(
    work: Callable[[Send], None], workers: int, receive: Send, awaited: type | tuple[()] = ()
) -> None:
    """Calls `work(send)` on each worker. What they send reaches `receive`, here, in order.

    When one dies, all start again, as many as there is room for. So `work` must resume. Sending a
    message of the `awaited` type lasts until `receive` has dealt with it.
    """
    start_ray()
    gpus = budget.training_pool(cluster.possible(), workers).gpus
    least, failures = workers, 0
    with cluster.asking_for(workers, workers if gpus else 0):
        while True:
            needs = f"{least} {'GPU' if gpus else 'CPU'}{'s' * (least > 1)}"
            room = cluster.wait_for(partial(_fits, least, bool(gpus)), needs)
            require_shared_home()
            started = time.monotonic()
            try:
                pool = budget.training_pool(room, min(workers, room.trainers))
                return _run_once(work, pool, receive, awaited)
            except ray_train.TrainingFailedError as error:
                cause = next(iter(getattr(error, "worker_failures", {}).values()), error)
                failures = failures + 1 if time.monotonic() - started < _QUICK_SECONDS else 1
                if failures == _MOST_QUICK_FAILURES:
                    raise InputError(
                        f"Training keeps failing ({reason_of(cause)}). Its workers may lack "
                        "memory. The checkpoint is kept: run again with --verbose."
                    ) from None
                note(
                    f"A worker was lost ({reason_of(cause)}). Training starts from its checkpoint."
                )
                least = 1


def _fits(workers: int, on_gpus: bool, room: budget.Resources) -> bool:
    return room.cpus > 0 and (room.gpus if on_gpus else room.cpus) >= workers


def _run_once(
    work: Callable[[Send], None], pool: budget.Pool, receive: Send, awaited: type | tuple[()]
) -> None:
    quieten("ray.train")
    messages = Queue(actor_options=on_node(ray.get_runtime_context().get_node_id()))

    def send(message: Any) -> None:
        messages.put(pickle.dumps(message))  # or the queue's process imports PyTorch to read it
        if isinstance(message, awaited):
            messages.put(_NOTHING)  # which is taken only once the message is dealt with
            while not messages.empty():
                time.sleep(0.005)

    def on_worker() -> None:
        torch.set_num_threads(pool.threads)
        try:
            require_given_gpu()
            tell_deepspeed_the_device()
            work(send)
        except Exception as error:
            if not _may_pass(error):
                send(for_another_process(error))  # as data, since Ray would bury its message
            raise

    with ray_storage() as storage:
        storage["worker_runtime_env"] = {"env_vars": worker_settings() | TRAINER_ENVIRONMENT}
        trainer = TorchTrainer(
            on_worker,
            torch_config=OneMachineConfig() if cluster.is_one_machine() else None,
            scaling_config=ScalingConfig(
                num_workers=pool.workers,
                use_gpu=pool.gpus > 0,
                resources_per_worker={"CPU": pool.cpus} | ({"GPU": 1} if pool.gpus else {}),
            ),
            run_config=RunConfig(**storage),
        )
        with _forwarding(messages, receive), _interruptible():
            trainer.fit()


def _may_pass(error: Exception) -> bool:
    """Whether a new start may mend it: a lack of memory, or another worker that has gone."""
    # Gloo raises plain `RuntimeError`s, which name its source files.
    is_lost_peer = isinstance(error, torch.distributed.DistError) or "gloo/transport" in str(error)
    return is_lost_peer or is_out_of_memory(error)


@contextmanager
def _forwarding(messages: Any, receive: Send) -> Iterator[None]:
    def forward() -> None:
        failure = None
        while (pickled := messages.get()) is not None:  # to the end, or a sender would wait
            if pickled == _NOTHING or failure:
                continue
            try:
                if isinstance(message := pickle.loads(pickled), InputError | BugError):
                    raise message
                receive(message)
            except Exception as error:
                failure = error
        if failure:
            raise failure

    with ThreadPoolExecutor(1) as thread:
        forwarded = thread.submit(forward)
        try:
            yield
        finally:
            messages.put(None)
            forwarded.result()
            messages.shutdown(force=True)


@contextmanager
def _interruptible() -> Iterator[None]:
    """Ray Train answers Ctrl-C by exiting with status 0."""
    try:
        with keeping_handler(signal.SIGINT):
            yield
    except SystemExit:
        raise KeyboardInterrupt from None
