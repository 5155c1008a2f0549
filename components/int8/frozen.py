"""Frozen linear layers in 8 bits, through which gradients still pass to the layers before them."""

from functools import cached_property
from typing import Any

import torch
from torch import Tensor, nn

from components.hardware.devices import wants_full_precision
from components.int8.product import LEAST_VALUES, PackedMatrix


def pack_frozen_layers(network: nn.Module) -> None:
    """Has each large linear layer use 8 bits on a CPU. It is packed once, when first used."""
    for layer in network.modules():
        if type(layer) is nn.Linear and layer.weight.numel() >= LEAST_VALUES:
            assert not layer.weight.requires_grad
            layer.__class__, vars(layer)["packing"] = _PackedLinear, _Packing(layer.weight)


class _Packing:
    def __init__(self, weight: Tensor) -> None:
        self._weight = weight

    @cached_property
    def forwards(self) -> PackedMatrix:
        return PackedMatrix(self._weight.T, balanced=True)

    @cached_property
    def backwards(self) -> PackedMatrix:
        return PackedMatrix(self._weight)

    def __deepcopy__(self, _: Any) -> "_Packing":
        return self  # copies of a model share their frozen weights


class _Product(torch.autograd.Function):
    @staticmethod
    def forward(context: Any, inputs: Tensor, packing: _Packing, bias: Tensor | None) -> Tensor:
        context.packing = packing
        return packing.forwards.after(inputs, bias)

    @staticmethod
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        return context.packing.backwards.after(gradient), None, None


class _PackedLinear(nn.Linear):
    packing: _Packing

    def forward(self, inputs: Tensor) -> Tensor:
        if wants_full_precision() or torch.is_autocast_enabled("cpu") or not inputs.is_cpu:
            return super().forward(inputs)
        rows: Tensor = _Product.apply(inputs.flatten(0, -2), self.packing, self.bias)
        return rows.view(*inputs.shape[:-1], -1)
