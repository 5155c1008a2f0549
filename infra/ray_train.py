"""Running one function on several workers under Ray Train, and hearing from it as it goes."""

import logging
import pickle
import signal
import tempfile
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any

from components.errors import InputError
from infra import budget
from infra.home import home
from infra.ray_runtime import is_local, is_verbose, start_ray

Send = Callable[[Any], None]


def run_on_workers(work: Callable[[Send], None], workers: int, receive: Send) -> None:
    """Calls `work(send)` on each worker. What they send reaches `receive`, here, in order."""
    start_ray()
    from ray.train import RunConfig, ScalingConfig
    from ray.train.torch import TorchTrainer
    from ray.util.queue import Queue

    from infra.train_backend import OneMachineConfig

    logging.getLogger("ray.train").setLevel(logging.INFO if is_verbose() else logging.CRITICAL)
    pool = budget.training_pool(budget.cluster_resources(), workers)
    messages = Queue(actor_options={"num_cpus": 0})

    def send(message: Any) -> None:
        messages.put(pickle.dumps(message))  # or the queue's process imports PyTorch to read it

    def on_worker() -> None:
        import torch

        torch.set_num_threads(pool.threads)
        try:
            work(send)
        except InputError as error:  # sent as data, since Ray would bury its message
            send(error)
            raise

    with tempfile.TemporaryDirectory(prefix=".train-", dir=home()) as storage:
        trainer = TorchTrainer(
            on_worker,
            torch_config=OneMachineConfig() if is_local() else None,
            scaling_config=ScalingConfig(
                num_workers=workers,
                use_gpu=pool.gpus > 0,
                resources_per_worker={"CPU": pool.cpus} | ({"GPU": 1} if pool.gpus else {}),
            ),
            run_config=RunConfig(storage_path=storage),
        )
        with _forwarding(messages, receive), _interruptible():
            trainer.fit()


@contextmanager
def _forwarding(messages: Any, receive: Send) -> Iterator[None]:
    def forward() -> None:
        while (pickled := messages.get()) is not None:
            message = pickle.loads(pickled)
            if isinstance(message, InputError):
                raise message
            receive(message)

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
    """Ray Train takes over Ctrl-C for good, and answers it by exiting with status 0."""
    handler = signal.getsignal(signal.SIGINT)
    try:
        yield
    except SystemExit:
        raise KeyboardInterrupt from None
    finally:
        if threading.current_thread() is threading.main_thread():
            signal.signal(signal.SIGINT, handler)
