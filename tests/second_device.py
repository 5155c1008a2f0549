"""A second device for machines without a GPU, on which a misplaced tensor fails as it does on CUDA.

Meta and fake tensors hold no values, and a search needs those. So this device's tensors are the
CPU's, with a mark on their storage. It shows nothing of code that only CUDA reaches.
"""

import sys
from contextlib import contextmanager

import pytest
import torch
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves

from components.hardware.devices import best_device

SECOND = torch.device("cpu", 1)
# Their first argument decides where the result is, and CUDA takes the others from the CPU too.
_MIXING = {"copy_", "__set__", "_has_compatible_shallow_copy_type", "expand_as", "view_as"}
_INDEXING = {"__getitem__", "__setitem__"}
_WITH_LENGTHS = {"_pack_padded_sequence", "_pad_packed_sequence", "lstm"}  # which stay on the CPU
# sentence-transformers moves nothing to a device whose type is the CPU's.
_LEFT_ALONE = {__name__, "components.methods.retrieval_guided.sentence_encoder"}


def is_there(tensor):
    return hasattr(tensor.untyped_storage(), "is_on_second_device")


def _tensors(tree):
    return [leaf for leaf in tree_leaves(tree) if isinstance(leaf, Tensor)]


def _marked(results):
    for tensor in _tensors(results):
        tensor.untyped_storage().is_on_second_device = True
    return results


def _destination(name, arguments, options):
    """Returns whether a call names the second device, or None if it names no device."""
    named = [options.get("device"), *(arguments[1:] if name in ("to", "type_as") else ())]
    for given in ["cpu"] if name == "cpu" else named:
        if isinstance(given, Tensor):
            return is_there(given)
        if isinstance(given, torch.device | str):
            return torch.device(given) == SECOND
    return None


def _is_lengths(tensor):
    return tensor.dtype == torch.int64 and tensor.dim() == 1


class _SecondDevice(TorchFunctionMode):
    def __torch_function__(self, function, types, arguments=(), options=None):
        options, name = options or {}, function.__name__
        given = _tensors((arguments, options))
        there = [tensor for tensor in given if is_there(tensor)]
        if there and name == "__get__" and function.__self__.__name__ == "device":
            return SECOND
        if (goes_there := _destination(name, arguments, options)) is not None:
            result = function(*arguments, **options)
            if is_there(result) != goes_there:
                result = result.clone()
            return _marked(result) if goes_there else result
        if not there:
            return function(*arguments, **options)
        if name in ("numpy", "__array__"):
            raise TypeError("A tensor on the second device can't become an array.")
        here = [tensor for tensor in given if tensor.dim() and not is_there(tensor)]
        if name in _INDEXING and is_there(arguments[0]):
            here = []
        elif name in _WITH_LENGTHS:
            here = [tensor for tensor in here if not _is_lengths(tensor)]
        if here and name not in _MIXING:
            raise RuntimeError(f"{name} got tensors on both devices.")
        result = function(*arguments, **options)
        if name in _WITH_LENGTHS - {"lstm"}:
            _marked(result[0])
        elif name not in _MIXING:
            _marked(result)
        return result


@contextmanager
def second_device():
    """Within the block, it is the best device."""
    with pytest.MonkeyPatch.context() as patch, _SecondDevice():
        for name, module in list(sys.modules.items()):
            if name not in _LEFT_ALONE and vars(module).get("best_device") is best_device:
                patch.setattr(module, "best_device", lambda: SECOND)
        yield SECOND
