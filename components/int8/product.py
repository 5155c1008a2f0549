"""An 8-bit matrix product of PyTorch's tensors."""

import functools
import math

import numba
import numpy as np
import torch
from torch import Tensor

from components.int8 import kernels
from components.int8.kernels import BLOCK, RECORD, Floats
from components.int8.lanes import LANES

LEAST_VALUES = 2**17  # of a right-hand side or a result; below it, packing costs too much


def is_packable(left: Tensor, right: Tensor, bias: Tensor | None = None) -> bool:
    """It is also false for what PyTorch refuses, so that PyTorch can say why."""
    return (
        left.dtype == right.dtype == torch.float32
        and left.dim() == right.dim() == 2
        and left.shape[1] == len(right)
        and len(left) > 0
        and min(right.shape) >= BLOCK
        and (bias is None or bias.shape == right.shape[1:])
    )


class PackedMatrix:
    """The right-hand side of any number of products."""

    def __init__(self, matrix: Tensor, balanced: bool = False) -> None:
        """Packs an fp32 matrix of shape (depth, columns).

        If `balanced`, half of the rows' differences in size move over to the left-hand side. In a
        trained network, the smallest weights tend to meet the largest inputs.
        """
        depth, self._columns = matrix.shape
        self._left_factors = factors = _signs(math.ceil(depth / BLOCK))
        if balanced:
            sizes = torch.linalg.vector_norm(matrix, dim=1).sqrt()
            sizes = sizes.clamp(min=float(sizes.mean()) / 8 or 1.0)
            balance: Floats = np.pad(sizes.numpy(), (0, -depth % BLOCK), constant_values=1)
            self._left_factors, factors = factors * balance, factors / balance
        self._packed = _packed(matrix.T, factors, is_left=False)

    def after(self, left: Tensor, bias: Tensor | None = None) -> Tensor:
        """Returns left @ matrix + bias, for a left of (rows, depth) and a bias of (columns,)."""
        result = torch.empty(len(left), self._columns)
        biases = np.zeros(self._columns + LANES, np.float32)
        if bias is not None:
            biases[: self._columns] = bias.numpy(force=True)
        packed, blocks = _packed(left, self._left_factors, True), len(self._left_factors) // BLOCK
        kernels.multiply(packed, self._packed, biases, blocks, result.numpy())
        return result


def _packed(rows: Tensor, factors: Floats, is_left: bool) -> Floats:
    _share_threads()
    packed = torch.empty(math.ceil(len(rows) / LANES) * len(factors) // BLOCK * RECORD).numpy()
    shape, strides = (len(rows), rows.shape[1]), (rows.stride(0), rows.stride(1))
    extent = 1 + sum((size - 1) * stride for size, stride in zip(shape, strides, strict=True))
    values = rows.detach().as_strided((extent,), (1,)).numpy()
    kernels.pack(values, shape, strides, factors, is_left, packed)
    return packed


@functools.cache
def _signs(blocks: int) -> Floats:
    """Random, or a constant block would turn into an outlier. Their size keeps lengths."""
    signs = np.random.default_rng(0).choice(np.array([-1, 1], np.float32), BLOCK) / math.sqrt(BLOCK)
    return np.tile(signs, blocks)


def _share_threads() -> None:
    """Both use one pool of OpenMP's, whose size numba changes when it starts."""
    threads = torch.get_num_threads()
    numba.set_num_threads(min(threads, numba.config.NUMBA_NUM_THREADS))  # type: ignore[attr-defined]
    if torch.get_num_threads() != threads:
        torch.set_num_threads(threads)
