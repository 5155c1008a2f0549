"""Which device and number format to compute in."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Literal

import torch

from components.base.progress import note_once
from components.hardware.gpus import gpu_problem, usable_gpus

Precision = Literal["fp32", "bf16", "int8"]

_full_precision = ContextVar("full_precision", default=False)


def best_device() -> torch.device:
    if usable_gpus():
        return torch.device("cuda", torch.cuda.current_device())
    if problem := gpu_problem():
        note_once(f"The CPU does the work. {problem}")
    return torch.device("cpu")


def is_out_of_memory(error: BaseException) -> bool:
    """On a CPU, PyTorch reports it as a plain `RuntimeError` from its allocator."""
    is_typed = isinstance(error, MemoryError | torch.OutOfMemoryError)
    return is_typed or "DefaultCPUAllocator" in str(error)


def cpu_has(instructions: str) -> bool:
    return bool(torch.cpu.get_capabilities().get(instructions))


def gains_from_bf16(device: torch.device) -> bool:
    """It does only with native instructions: emulated bf16 is several times slower than fp32."""
    if device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(including_emulation=False))
    return cpu_has("avx512_bf16")


def runs_int8(device: torch.device) -> bool:
    """Returns whether `components.int8` can run: it is written for AVX2."""
    if device.type != "cpu" or not cpu_has("avx2"):
        return False
    # These make numba compile for another CPU than this one.
    return not {"NUMBA_CPU_NAME", "NUMBA_CPU_FEATURES", "NUMBA_ENABLE_AVX"} & os.environ.keys()


def gains_from_int8(device: torch.device) -> bool:
    """AMX's tiles multiply bf16 faster than AVX2 multiplies bytes."""
    return runs_int8(device) and not cpu_has("amx_tile")


def autocast(device: torch.device, bf16: bool) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=bf16)


@contextmanager
def full_precision(device: torch.device) -> Iterator[None]:
    """The forward pass within it is in fp32, whatever the training's precision."""
    token = _full_precision.set(True)
    try:
        with autocast(device, False):
            yield
    finally:
        _full_precision.reset(token)


def wants_full_precision() -> bool:
    return _full_precision.get()
