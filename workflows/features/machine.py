"""What one machine has for decoding videos and running networks, each part of it tried."""

import platform
import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import av
import numpy as np
import psutil
import torch
from rich.filesize import decimal

from components import VERSION
from components.base.errors import InputError
from components.data.frame_rule import FrameRule
from components.hardware.devices import autocast, gains_from_bf16, gains_from_int8
from components.hardware.gpus import driver_version, gpu_problem, usable_gpus
from components.keyframes.picking import PickedFrames
from components.media.encode import write_video
from components.media.guard import Guarded
from infra.ray.budget import usable_cpus

Finding = dict[str, str]  # a `check`, and what was `found` or else its `error`


def finding(name: str, check: Callable[[], str]) -> Finding:
    try:
        return {"check": name, "found": check()}
    except (InputError, RuntimeError, OSError) as error:
        return {"check": name, "error": str(error).strip().partition("\n")[0]}


def machine_findings() -> list[Finding]:
    checks = {"system": _system, "memory": _memory, "decoder": _decoder, "CPU": _cpu}
    checks |= {"driver": _driver} | {f"GPU {n}": partial(_gpu, n) for n in range(usable_gpus())}
    return [finding(name, check) for name, check in checks.items()]


def _system() -> str:
    versions = f"reelcap {VERSION}, Python {platform.python_version()}, PyTorch {torch.__version__}"
    return f"{versions}, {platform.system()} on {platform.machine()}"


def _memory() -> str:
    memory, disk = psutil.virtual_memory(), shutil.disk_usage(tempfile.gettempdir())
    free = f"{decimal(memory.available)} free of {decimal(memory.total)}"
    return f"{free}, and {decimal(disk.free)} for temporary files"


def _decoder() -> str:
    def count(file: Path) -> int:
        return len(list(PickedFrames(file, FrameRule("uniform", 2)).pictures()))

    with tempfile.TemporaryDirectory(prefix="reelcap-") as folder:
        write_video(video := Path(folder, "trial.mp4"), [np.zeros((32, 32, 3), np.uint8)] * 2, 2)
        frames = Guarded(count)(video)
    return f"FFmpeg {av.ffmpeg_version_info} on the CPU, which decoded {frames} trial frames"


def _cpu() -> str:
    _take_a_step(device := torch.device("cpu"), False)
    usual = "bf16, which it has instructions for" if gains_from_bf16(device) else "fp32"
    fastest = "8 bits where those keep their features, and else in " * gains_from_int8(device)
    kind = torch.backends.cpu.get_cpu_capability()
    return (
        f"{usable_cpus()} cores with {kind}, which took a step. Networks run in {fastest}{usual}."
    )


def _driver() -> str:
    if problem := gpu_problem():
        raise InputError(problem)
    if not usable_gpus():
        return "no NVIDIA GPU is visible, so the CPU does all the work"
    return f"NVIDIA's {driver_version() or 'driver'}, for PyTorch's CUDA {torch.version.cuda}"


def _gpu(number: int) -> str:
    device = torch.device("cuda", number)
    _take_a_step(device, has_bf16 := gains_from_bf16(device))
    free, total = map(decimal, torch.cuda.mem_get_info(device))
    precision = "bf16" if has_bf16 else "fp32, since it has no bf16"
    name = torch.cuda.get_device_name(device)
    return f"{name} with {free} free of {total}, which took a step. It computes in {precision}."


def _take_a_step(device: torch.device, bf16: bool) -> None:
    """An LSTM needs more of a device's libraries than a product does."""
    network = torch.nn.LSTM(8, 8, device=device)
    with autocast(device, bf16):
        network(torch.ones(3, 2, 8, device=device))[0].sum().backward()
    if not all(w.grad is not None and w.grad.isfinite().all() for w in network.parameters()):
        raise InputError(f"A training step on {device} gave no numbers. Reinstall PyTorch.")
