"""How Ray Train's workers find each other on one machine. Import it after `start_ray`."""

import os
import tempfile
from dataclasses import dataclass
from typing import Any

import ray
import torch
from ray.train.backend import Backend
from ray.train.torch import TorchConfig

from infra.ray.runtime import LOOPBACK


class _FileBackend(Backend):
    """Meets through a file. PyTorch's usual TCP store listens on every interface."""

    share_cuda_visible_devices = True

    def on_start(self, worker_group: Any, backend_config: Any) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="reelcap-train-")
        path, workers = os.path.join(self._folder.name, "store"), len(worker_group)
        ray.get([
            worker_group.execute_single_async(rank, _join, path, rank, workers)
            for rank in range(workers)
        ])  # fmt: skip

    def on_shutdown(self, worker_group: Any, backend_config: Any) -> None:
        self._folder.cleanup()


@dataclass
class OneMachineConfig(TorchConfig):
    @property
    def backend_cls(self) -> type[Backend]:
        return _FileBackend


def _join(path: str, rank: int, workers: int) -> None:
    # What DeepSpeed reads. All the workers are on one node.
    os.environ |= dict.fromkeys(("RANK", "LOCAL_RANK"), str(rank))
    os.environ |= dict.fromkeys(("WORLD_SIZE", "LOCAL_WORLD_SIZE"), str(workers))
    for name in ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"):
        os.environ.setdefault(name, LOOPBACK)
    backend = "nccl" if ray.get_gpu_ids() else "gloo"
    torch.distributed.init_process_group(backend, f"file://{path}", rank=rank, world_size=workers)
