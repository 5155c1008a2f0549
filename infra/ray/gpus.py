"""Keeping Ray's view of the GPUs and PyTorch's in step."""

import os
import socket

from components.base.errors import InputError
from components.base.lazy import lazy_imports

with lazy_imports():
    import ray
    import torch

    from components.hardware.gpus import gpu_problem, usable_gpus


def require_given_gpu() -> None:
    """A worker calls this first. With a GPU that it can't use, it would crawl on one thread."""
    if ray.get_gpu_ids() and not usable_gpus():
        cause = gpu_problem() or "It has no NVIDIA driver, or its container was given no GPU."
        raise InputError(
            f"Ray counts a GPU on {socket.gethostname()}, and PyTorch can't use it. {cause} "
            "To work on CPUs, start that node with --num-gpus=0."
        )


def tell_deepspeed_the_device() -> None:
    """DeepSpeed takes LOCAL_RANK for the device, but Ray orders devices as text: 10 before 2."""
    if ray.get_gpu_ids():
        os.environ["LOCAL_RANK"] = str(torch.cuda.current_device())
