"""The number format of a training step's products. The weights are always fp32."""

from contextlib import AbstractContextManager, nullcontext

from components.base.errors import InputError
from components.base.lazy import lazy_imports
from components.base.progress import note_once
from components.hardware.devices import Precision, gains_from_bf16, gains_from_int8, runs_int8
from components.models.captioner import Captioner
from components.training.config import TrainConfig

with lazy_imports():
    from components.int8.training import int8_step


# A smaller model gains less, and in fp32 its losses don't depend on the number of workers.
_LEAST_WEIGHTS_FOR_INT8 = 10**7


def training_precision(model: Captioner, config: TrainConfig) -> Precision:
    if config.precision == "int8" and model.device.type == "cuda":
        note_once("train.precision=int8 is for CPUs, so this GPU trains as with auto.")
    elif config.precision == "int8" and not runs_int8(model.device):
        raise InputError("train.precision=int8 needs a CPU with AVX2. Set train.precision=auto.")
    elif config.precision != "auto":
        return config.precision
    # A CPU's bf16 instructions pay on large fixed shapes, which these steps don't have.
    if model.device.type == "cuda" and gains_from_bf16(model.device):
        return "bf16"
    weights = sum(weights.numel() for weights in model.parameters() if weights.requires_grad)
    is_large = weights >= _LEAST_WEIGHTS_FOR_INT8
    return "int8" if is_large and gains_from_int8(model.device) else "fp32"


def whole_step(precision: Precision) -> AbstractContextManager[None]:
    """Unlike autocast, this must hold the backward pass too."""
    if precision != "int8":
        return nullcontext()
    return int8_step()
