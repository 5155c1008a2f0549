"""The loop's backward pass, step and optimiser state; and the plain PyTorch way to do them."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext

import torch
from torch import Tensor, nn

from components.training.config import TrainConfig

# By "parameter name/state name", whole and unsharded, so that any engine can take it over.
OptimizerState = dict[str, Tensor]
ComputeLoss = Callable[[], Tensor]


class Engine:
    """Trains on one device. An engine for several workers overrides what differs."""

    rank, workers = 0, 1

    def __init__(self, model: nn.Module, config: TrainConfig) -> None:
        self._model = model
        self._parameters = {name: p for name, p in model.named_parameters() if p.requires_grad}
        self._optimizer = _make_optimizer(self._parameters.values(), config)
        self._clip_norm = config.clip_norm
        # The parameters that this step's losses got to, in turn.
        self._reached = reached = list[int]()
        for number, parameter in enumerate(self._parameters.values()):
            parameter.register_post_accumulate_grad_hook(lambda _, n=number: reached.append(n))

    def step(self, parts: Sequence[ComputeLoss], learning_rate: float) -> Tensor:
        """Makes one update, on the sum of all workers' losses. Returns this worker's.

        That has `train.accumulate` parts, each of which is done with before the next is computed.
        """
        self._set_learning_rate(learning_rate)
        self._reached.clear()
        return self._update(parts)

    def restart_optimizer(self) -> None:
        """Forgets the optimiser's moments and its count of steps."""
        for state in self._optimizer.state.values():
            for values in state.values():
                values.zero_()

    def whole_weights(self, frozen_too: bool = True) -> AbstractContextManager[object]:
        """Every worker must enter this. Within it, each can read weights that are sharded."""
        return nullcontext()

    def finish(self) -> None:
        """Every worker must call this. It leaves the model's weights whole."""

    def sum_over_workers(self, values: Tensor) -> Tensor:
        return values

    def optimizer_state(self) -> OptimizerState:
        """Every worker must call this."""
        return {
            f"{name}/{key}": value
            for name, parameter in self._parameters.items()
            for key, value in self._optimizer.state.get(parameter, {}).items()
        }

    def load_state(self, weights: dict[str, Tensor], state: OptimizerState) -> None:
        self._model.load_state_dict(weights)
        numbers = {name: number for number, name in enumerate(self._parameters)}
        whole = self._optimizer.state_dict()
        for path, value in state.items():
            name, key = path.rsplit("/", 1)
            whole["state"].setdefault(numbers[name], {})[key] = value
        self._optimizer.load_state_dict(whole)

    def _set_learning_rate(self, learning_rate: float) -> None:
        for group in self._optimizer.param_groups:
            group["lr"] = learning_rate

    def _update(self, parts: Sequence[ComputeLoss]) -> Tensor:
        losses = []
        for compute_loss in parts:
            torch.autograd.backward(loss := compute_loss())
            losses.append(loss.detach())
        self._fill_unused_gradients()
        if self._clip_norm:
            nn.utils.clip_grad_norm_(self._parameters.values(), self._clip_norm, foreach=True)
        with self._idle_weights_held():
            self._optimizer.step()
        self._optimizer.zero_grad()
        return torch.stack(losses).sum()

    @contextmanager
    def _idle_weights_held(self) -> Iterator[None]:
        """Undoes what weight decay and momentum do to weights that no worker's loss has reached.

        They can't be left out of the step, since ZeRO updates all weights as one tensor.
        """
        parameters, numbers = list(self._parameters.values()), set(self._reached)
        reached = [number in numbers for number in range(len(parameters))]
        if self.workers > 1:
            votes = torch.tensor(reached, dtype=torch.int32, device=parameters[0].device)
            reached = self.sum_over_workers(votes).tolist()
        idle = [weights for weights, used in zip(parameters, reached, strict=True) if not used]
        before = list(map(self._read, idle))
        yield
        for weights, values in zip(idle, before, strict=True):
            self._write(weights, values)

    def _read(self, weights: Tensor) -> Tensor:
        return weights.detach().clone()

    def _write(self, weights: Tensor, values: Tensor) -> None:
        weights.detach().copy_(values)

    def _fill_unused_gradients(self) -> None:
        """As an exchange between workers does, so that their number changes nothing."""
        for parameter in self._parameters.values():
            if parameter.grad is None:
                parameter.grad = torch.zeros_like(parameter)


EngineFactory = Callable[[nn.Module, TrainConfig], Engine]


def _make_optimizer(parameters: Iterable[Tensor], config: TrainConfig) -> torch.optim.Optimizer:
    rate, decay = config.learning_rate, config.weight_decay
    if config.optimizer == "adam":
        return torch.optim.AdamW(list(parameters), rate, weight_decay=decay, fused=True)
    if config.optimizer == "adadelta":
        return torch.optim.Adadelta(list(parameters), rate, rho=0.9, eps=1e-6, weight_decay=decay)
    return torch.optim.SGD(list(parameters), rate, weight_decay=decay)
