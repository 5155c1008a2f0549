"""Replaying a function's many small kernels as one CUDA graph, in both passes of training."""

from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

Tensors = tuple[Tensor, ...]
Function = Callable[..., Tensors]  # of tensors; it draws no random numbers and reads nothing else


def gains_from_graphs(tensor: Tensor) -> bool:
    """Returns whether this is training on a GPU, which waits for Python between small kernels."""
    return tensor.is_cuda and tensor.requires_grad and torch.is_grad_enabled()


class Replayed:
    """Calls a function through graphs, which it records for each new set of shapes.

    The backward pass computes the forward pass again. So a graph holds nothing between calls, and
    unlike those of `torch.cuda.make_graphed_callables`, it can be used several times in one step.
    """

    def __init__(self, function: Function) -> None:
        self._function, self._recorder = function, _Recorder()
        self._passes: dict[object, _Passes] = {}

    def __call__(self, *tensors: Tensor) -> Tensors:
        shapes = [(t.shape, t.dtype, t.device, t.requires_grad) for t in tensors]
        if (
            key := (torch.is_autocast_enabled(tensors[0].device.type), *shapes)
        ) not in self._passes:
            self._passes[key] = _Passes(self._function, tensors, self._recorder)
        outputs: Tensors = _Replay.apply(self._passes[key], *tensors)
        return outputs

    def __reduce__(self) -> tuple[Any, ...]:
        return Replayed, (self._function,)  # a copy of a model records its own graphs


class _Recorder:
    """Its graphs share their memory, so what one returns is valid only until the next is run."""

    def __init__(self) -> None:
        self._stream: torch.cuda.Stream | None = None
        self._pool: Any = None

    def record(self, work: Callable[[], Tensors]) -> Callable[[], Tensors]:
        self._stream = stream = self._stream or torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            work()  # the libraries set themselves up on first use, which can't be recorded
        graph = torch.cuda.CUDAGraph()
        # NCCL's and Ray's threads go on calling CUDA meanwhile.
        with torch.cuda.graph(graph, self._pool, stream, capture_error_mode="thread_local"):
            results = work()
        self._pool = graph.pool()

        def replay() -> Tensors:
            graph.replay()
            return results

        return replay


class _Passes:
    """The two graphs for one set of shapes, and the tensors that they read."""

    def __init__(self, function: Function, tensors: Tensors, recorder: _Recorder) -> None:
        kind, self.learned = tensors[0].device.type, [t.requires_grad for t in tensors]
        dtype, casts = torch.get_autocast_dtype(kind), torch.is_autocast_enabled(kind)
        self._inputs = inputs = [tensor.detach().clone() for tensor in tensors]
        learned = self.learned

        def outputs_of(given: Sequence[Tensor]) -> Tensors:
            with torch.autocast(kind, dtype, casts, cache_enabled=False):
                return function(*given)

        @torch.enable_grad()
        def gradients() -> Tensors:
            leaves = [t.detach().requires_grad_(n) for t, n in zip(inputs, learned, strict=True)]
            wanted = [leaf for leaf in leaves if leaf.requires_grad]
            return torch.autograd.grad(outputs_of(leaves), wanted, arriving)

        with torch.autocast(kind, enabled=False):
            self._forward = recorder.record(lambda: outputs_of(inputs))
            self._arriving = arriving = [torch.zeros_like(output) for output in self._forward()]
            self._backward = recorder.record(gradients)

    def forward(self, tensors: Tensors) -> Tensors:
        _fill(self._inputs, tensors)
        return tuple(output.clone() for output in self._forward())

    def backward(self, tensors: Tensors, arriving: Tensors) -> list[Tensor | None]:
        _fill([*self._inputs, *self._arriving], [*tensors, *arriving])
        gradients = iter(self._backward())
        return [next(gradients).clone() if is_learned else None for is_learned in self.learned]


class _Replay(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, passes: _Passes, *tensors: Tensor) -> Tensors:
        ctx.passes = passes
        ctx.save_for_backward(*tensors)
        return passes.forward(tensors)

    @staticmethod
    def backward(ctx: Any, *arriving: Tensor) -> tuple[Tensor | None, ...]:
        return None, *ctx.passes.backward(ctx.saved_tensors, arriving)


def _fill(targets: Sequence[Tensor], sources: Sequence[Tensor]) -> None:
    for target, source in zip(targets, sources, strict=True):
        target.copy_(source)
