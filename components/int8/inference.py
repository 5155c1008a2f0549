"""A frozen network's linear layers in 8 bits, with no change to the network."""

from typing import Any

import numpy as np
import torch
from numba import prange
from torch import nn
from torch.utils._python_dispatch import TorchDispatchMode

from components.compiled import cached_kernel
from components.int8.kernels import Floats
from components.int8.product import LEAST_VALUES, PackedMatrix, is_packable

_aten = torch.ops.aten


class Int8Inference(TorchDispatchMode):
    """For one network, under `no_grad`. It packs the weights once, however often entered."""

    def __init__(self) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._packed: dict[object, PackedMatrix] = {}

    def __torch_dispatch__(self, operation: Any, _: Any, args: Any = (), kwargs: Any = None) -> Any:
        if operation in (_aten.mm.default, _aten.addmm.default) and not kwargs:
            *bias, left, right = args
            # Whatever the batch's size, so that it doesn't decide a clip's precision.
            is_large = isinstance(right._base, nn.Parameter) and right.numel() >= LEAST_VALUES
            if is_large and is_packable(left, right, *bias):
                if (key := (right.data_ptr(), right.shape, right.stride())) not in self._packed:
                    self._packed[key] = PackedMatrix(right, balanced=True)
                return self._packed[key].after(left, *bias)
        if operation is _aten.gelu.default and kwargs == {"approximate": "tanh"}:
            values = args[0].contiguous()
            result = torch.empty_like(values)
            _gelu(values.view(-1).numpy(), result.view(-1).numpy())
            return result
        return operation(*args, **kwargs or {})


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
