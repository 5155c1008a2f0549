"""A training step's large products in 8 bits, forwards and backwards, with no change to the model.

It replaces three of PyTorch's CPU kernels while the step lasts. A dispatch mode would do, but
would call Python for each of the step's thousands of other operations too.
"""

import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
import torch
from torch import Tensor

from components.hardware.devices import wants_full_precision
from components.int8.product import LEAST_VALUES, PackedMatrix, is_packable

_USUAL = {
    name: torch.library.get_kernel(f"aten::{name}", "CPU")
    for name in ("mm", "addmm", "bernoulli_.float")
}


@contextmanager
def int8_step() -> Iterator[None]:
    step = _Step()
    # oneDNN's LSTM would keep its products to itself.
    without_onednn = torch.backends.mkldnn.flags(False, None, None, None)
    with torch.library._scoped_library("aten", "IMPL") as library, without_onednn:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Warning only once for all operators")
            for name, kernel in zip(_USUAL, (step.mm, step.addmm, step.bernoulli), strict=True):
                library.impl(name, kernel, "CPU", with_keyset=True)
        yield


class _Step:
    def __init__(self) -> None:
        # Each with its source, whose address must not be given to another tensor meanwhile.
        self._packed: dict[object, tuple[PackedMatrix, Tensor]] = {}
        self._thread = threading.get_ident()

    def mm(self, keys: Any, left: Tensor, right: Tensor) -> Any:
        if self._suits(left, right):
            return self._pack(right).after(left)
        return _USUAL["mm"].call_boxed(keys, left, right)

    def addmm(self, keys: Any, bias: Tensor, left: Tensor, right: Tensor, **scales: Any) -> Any:
        if not scales and self._suits(left, right, bias):
            return self._pack(right).after(left, bias)
        return _USUAL["addmm"].call_boxed(keys, bias, left, right, **scales)

    def bernoulli(self, keys: Any, mask: Tensor, share: float = 0.5, **generator: Any) -> Any:
        """Dropout's mask, from 16 bits a value. PyTorch's would take an eighth of the step."""
        if generator or not self._is_active():
            return _USUAL["bernoulli_.float"].call_boxed(keys, mask, share, **generator)
        random = np.random.PCG64(int(torch.randint(2**62, ())))
        draws = random.random_raw(-(-mask.numel() // 4)).view(np.uint16)[: mask.numel()]
        kept = (draws < round(share * 2**16)).view(np.uint8)
        return mask.copy_(torch.from_numpy(kept).view(mask.shape))

    def _is_active(self) -> bool:
        return threading.get_ident() == self._thread and not wants_full_precision()

    def _suits(self, left: Tensor, right: Tensor, bias: Tensor | None = None) -> bool:
        is_large = max(right.numel(), len(left) * right.shape[1]) >= LEAST_VALUES
        return is_large and is_packable(left, right, bias) and self._is_active()

    def _pack(self, matrix: Tensor) -> PackedMatrix:
        """Once, though a recurrence uses its weights at every word."""
        version = 0 if matrix.is_inference() else matrix._version
        key = matrix.data_ptr(), matrix.shape, matrix.stride(), version
        if key not in self._packed:
            self._packed[key] = PackedMatrix(matrix), matrix
        return self._packed[key][0]
