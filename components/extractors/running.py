"""Running a frozen network as fast as its device allows."""

import contextlib
from collections.abc import Iterator, Sequence
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from components.base.errors import InputError
from components.base.lazy import lazy_imports
from components.base.progress import note
from components.data.feature_set import Stream
from components.extractors.inputs import Embed
from components.hardware.devices import (
    Precision,
    autocast,
    gains_from_bf16,
    gains_from_int8,
    runs_int8,
)

with lazy_imports():
    from components.int8.inference import Int8Inference


# `python -m benchmarks precision` measures how near each stays to fp32: see docs/precision.md.
INT8_NETWORKS = (
    "google/siglip-base-patch16-224",
    "google/vit-base-patch16-224",
    "microsoft/xclip-base-patch32",
    "openai/whisper-base",
    "openai/whisper-tiny",
    "HuggingFaceTB/SmolVLM2-256M-Video-Instruct",
    "HuggingFaceTB/SmolVLM2-500M-Video-Instruct",
)
_IMAGE_VALUES = 3 * 224 * 224
# On a CPU, a larger batch's activations no longer fit the cache.
_IMAGES_PER_THREAD, IMAGES_PER_GPU_BATCH = 4, 512
_GPU_BATCHES_WORTH_COMPILING = 1000


def precision_for(stream: Stream, device: torch.device) -> Precision:
    if stream.precision == "int8" and device.type == "cuda":
        return "fp32"  # which is what 8 bits on a CPU come near to
    if stream.precision == "int8" and not runs_int8(device):
        raise InputError(
            f"{stream.network} has `precision: int8`, which needs a CPU with AVX2. Leave it out."
        )
    if stream.precision:
        return stream.precision
    if stream.network in INT8_NETWORKS and gains_from_int8(device):
        return "int8"
    return "bf16" if gains_from_bf16(device) else "fp32"


class NetworkRunner:
    def __init__(self, embed: Embed, device: torch.device, precision: Precision) -> None:
        self._embed, self._device, self._batches_run = embed, device, 0
        self._compiled: Embed | None = None
        self._precision: Any = autocast(device, precision == "bf16")
        if precision == "int8":
            self._precision = Int8Inference()

    def __call__(self, inputs: Sequence[NDArray[Any]]) -> list[Tensor]:
        """Takes each clip's inputs, all of one shape, and returns its outputs in fp32 on
        the CPU.
        """
        with torch.no_grad(), self._precision:
            outputs = torch.cat([self._run(batch) for batch in self._batches(inputs)])
        return list(outputs.float().cpu().split(list(map(len, inputs))))

    def compile(self, **options: Any) -> None:
        """Compiles it for batches of any size, so that the last one needs no padding."""
        self._compiled = torch.compile(self._embed, dynamic=True, **options)

    def _batches(self, inputs: Sequence[NDArray[Any]]) -> Iterator[Tensor]:
        on_gpu = self._device.type == "cuda"
        images = IMAGES_PER_GPU_BATCH if on_gpu else _IMAGES_PER_THREAD * torch.get_num_threads()
        rows = [row for clip in inputs for row in torch.from_numpy(clip)]
        size = max(1, images * _IMAGE_VALUES // rows[0].numel())
        for start in range(0, len(rows), size):
            part = rows[start : start + size]
            # Pinned, so that the next batch is gathered while the GPU takes this one.
            batch = torch.empty(len(part), *part[0].shape, dtype=part[0].dtype, pin_memory=on_gpu)
            yield torch.stack(part, out=batch).to(self._device, non_blocking=True)

    def _run(self, batch: Tensor) -> Tensor:
        self._batches_run += 1
        if self._device.type == "cuda" and self._batches_run == _GPU_BATCHES_WORTH_COMPILING:
            self.compile()
        if self._compiled:
            with contextlib.suppress(torch._dynamo.exc.TorchDynamoException):
                return self._compiled(batch)
            note("A network could not be compiled, so it goes on as it is.")
            self._compiled = None
        return self._embed(batch)
