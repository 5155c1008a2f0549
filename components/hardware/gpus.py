"""Whether this PyTorch can use the machine's GPUs, and if not, why."""

import os
import re
from pathlib import Path

import torch

_DRIVER = Path("/proc/driver/nvidia/version")


def driver_version() -> str | None:
    found = (
        re.search(r"\s(\d+\.\d+(?:\.\d+)?)\s", _DRIVER.read_text()) if _DRIVER.exists() else None
    )
    return found[1] if found else None


def usable_gpus() -> int:
    return torch.cuda.device_count() if torch.cuda.is_available() and not _too_old() else 0


def gpu_problem() -> str | None:
    """Returns the cause and the remedy, where there seems to be a GPU that can't be used."""
    if usable_gpus() or os.environ.get("CUDA_VISIBLE_DEVICES") in ("", "-1"):
        return None
    build = f"PyTorch {torch.__version__}"
    if torch.cuda.is_available():
        return (
            f"{build} has no code for the {_too_old()}. "
            "Install a build of PyTorch for an older CUDA, from pytorch.org."
        )
    if not (driver := driver_version()):
        return None
    if not torch.version.cuda:
        return f"There is an NVIDIA driver, but {build} has no CUDA. Install a build that has."
    return (
        f"{build} finds no GPU with NVIDIA's driver {driver}. Install a driver for CUDA "
        f"{torch.version.cuda}, and start any container with `--gpus all`."
    )


def _too_old() -> str | None:
    """Returns the name of a GPU that is older than all those which PyTorch was compiled for."""
    built_for = [int(number) for number in re.findall(r"sm_(\d+)", str(torch.cuda.get_arch_list()))]
    for device in range(torch.cuda.device_count()):
        major, minor = torch.cuda.get_device_capability(device)
        if 10 * major + minor < min(built_for, default=0):
            return torch.cuda.get_device_name(device)
    return None
