"""A frozen network's linear layers in 8 bits, with no change to the network.

What would then be the slowest of its other operations are replaced too.
"""

from typing import Any

import numpy as np
import torch
from numba import prange
from torch import Tensor, nn
from torch.utils._python_dispatch import TorchDispatchMode

from components.hardware.compiled import cached_kernel
from components.hardware.devices import gains_from_bf16
from components.int8.attention import HEAD_WIDTH, attention
from components.int8.kernels import Floats
from components.int8.product import LEAST_VALUES, PackedMatrix, is_packable

_aten = torch.ops.aten
_ATTENTION = _aten._scaled_dot_product_flash_attention_for_cpu.default


class Int8Inference(TorchDispatchMode):
    """For one network, without gradients. It packs the weights once, however often entered."""

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._packed: dict[object, PackedMatrix] = {}
        self._has_bf16 = gains_from_bf16(torch.device("cpu"))

    def __torch_dispatch__(self, operation: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        kwargs = kwargs or {}
        if operation in (_aten.mm.default, _aten.addmm.default) and not kwargs:
            *bias, left, right = args
            if packed := self._pack(right._base, left, right, *bias):
                return packed.after(left, *bias)
        if operation is _aten.linear.default and args[0].dim() > 1:  # only in inference mode
            inputs, weight, *bias = args
            if packed := self._pack(weight, left := inputs.flatten(0, -2), weight.T, *bias):
                return packed.after(left, *bias).unflatten(0, inputs.shape[:-1])
        if operation is _aten.gelu.default and kwargs == {"approximate": "tanh"}:
            values = args[0].contiguous()
            result = torch.empty_like(values)
            _gelu(values.view(-1).numpy(), result.view(-1).numpy())
            return result
        if operation is _ATTENTION and self._has_bf16 and _is_plain_attention(args, kwargs):
            return attention(*args, **kwargs), None
        result = operation(*args, **kwargs)
        # Patch embeddings come transposed, and the residual sums would hand that down.
        is_residual = operation is _aten.add.Tensor and result.dim() == 3
        return result.contiguous() if is_residual else result

    def _pack(self, source: Any, left: Tensor, right: Tensor, *bias: Tensor) -> PackedMatrix | None:
        # Whatever the batch's size, so that it doesn't decide a clip's precision.
        is_large = isinstance(source, nn.Parameter) and right.numel() >= LEAST_VALUES
        if not (is_large and is_packable(left, right, *bias)):
            return None
        if (key := (right.data_ptr(), right.shape, right.stride())) not in self._packed:
            self._packed[key] = PackedMatrix(right, balanced=True)
        return self._packed[key]


def _is_plain_attention(args: Any, kwargs: dict[str, Any]) -> bool:
    """Returns whether it has no mask, no dropout and no shared heads, and heads of our width."""
    query, key, value, *options = args
    is_unmasked = not options and kwargs.keys() <= {"scale"}
    fits = query.shape[3] == value.shape[3] == HEAD_WIDTH and query.dtype == torch.float32
    return bool(fits and is_unmasked and query.shape[:2] == key.shape[:2] and key.shape[2])


@cached_kernel(parallel=True, fastmath={"contract"})
def _gelu(values: Floats, result: Floats) -> None:
    """PyTorch's would take an eighth of SigLIP's time. tanh is Lambert's continued fraction."""
    f = np.float32
    for at in prange(len(values)):
        x = values[at]
        u = min(max(x * (f(0.7978846) + f(0.0356774) * x * x), f(-4.9717)), f(4.9717))
        s = u * u
        above = f(135135) + s * (f(17325) + s * (f(378) + s))
        below = f(135135) + s * (f(62370) + s * (f(3150) + s * f(28)))
        result[at] = f(0.5) * x * (f(1) + u * above / below)
