"""An LSTM layer that attends over a clip, for training and for search alike."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from components.data.batch import Steps


class Memory(NamedTuple):
    """What a row attends over."""

    values: Tensor  # (rows, steps, width)
    keys: Tensor  # (rows, steps, attention width)
    bias: Tensor  # (rows, steps): −inf on padding


class LayerState(NamedTuple):
    hidden: Tensor  # (rows, width)
    cell: Tensor
    memory: Memory | None = None
    steady: Tensor | None = None  # (rows, 4·width): added to the gates at every step

    def select(self, rows: Tensor) -> "LayerState":
        memory = self.memory and Memory(*(part.index_select(0, rows) for part in self.memory))
        steady = None if self.steady is None else self.steady.index_select(0, rows)
        return LayerState(
            self.hidden.index_select(0, rows), self.cell.index_select(0, rows), memory, steady
        )


class AdditiveAttention(nn.Module):
    """Bahdanau attention: a step's score is w·tanh(W·value + U·hidden + b)."""

    def __init__(self, value_width: int, hidden_width: int, width: int) -> None:
        super().__init__()
        self.key = nn.Linear(value_width, width)
        self.query = nn.Linear(hidden_width, width, bias=False)
        self.score = nn.Linear(width, 1, bias=False)

    def remember(self, steps: Steps) -> Memory:
        bias = torch.where(steps.mask(), 0.0, -torch.inf)
        return Memory(steps.values, self.key(steps.values), bias)

    def forward(self, query: Tensor, memory: Memory) -> Tensor:
        """Turns the query U·hidden, (rows, attention width), into (rows, value width)."""
        return (self.weights(query, memory)[:, None] @ memory.values).squeeze(1)

    def weights(self, query: Tensor, memory: Memory) -> Tensor:
        """Returns the attention of each row, (rows, steps)."""
        scores = (memory.keys + query[:, None]).tanh_() @ self.score.weight[0]
        return (scores + memory.bias).softmax(-1)


class AttentiveLSTM(nn.Module):
    """Its gates read the input, the last hidden state and, with attention, what that attends to."""

    def __init__(self, input_width: int, width: int, attention: AdditiveAttention | None) -> None:
        super().__init__()
        self.attention = attention
        context_width = attention.key.in_features if attention else 0
        self.from_input = nn.Linear(input_width, 4 * width)
        self.from_state = nn.Linear(width + context_width, 4 * width, bias=False)
        with torch.no_grad():
            self.from_input.bias[width : 2 * width] += 1  # the forget gate starts open

    def start(self, hidden: Tensor, cell: Tensor, steps: Steps) -> LayerState:
        return LayerState(hidden, cell, self.attention.remember(steps) if self.attention else None)

    def blank(self, rows: int, steady: Tensor | None = None) -> LayerState:
        """Returns the state of a layer without attention that has read nothing yet."""
        zeros = self.from_input.bias.new_zeros(rows, self.from_state.in_features)
        return LayerState(zeros, zeros, None, steady)

    def forward(
        self, inputs: Tensor, rows_per_step: Sequence[int], state: LayerState
    ) -> tuple[Tensor, LayerState]:
        """Reads packed inputs (tokens, input width). Returns outputs (tokens, width) and
        the state.
        """
        hidden, cell, memory, steady = state
        from_state = linear_over_steps(self.from_state.weight)
        query = linear_over_steps(self.attention.query.weight) if self.attention else None
        outputs = []
        for from_input in self.from_input(inputs).split(list(rows_per_step)):
            if (rows := len(from_input)) < len(hidden):
                hidden, cell = hidden[:rows], cell[:rows]
                memory = memory and Memory(*(part[:rows] for part in memory))
            if self.attention and query:
                hidden = torch.cat([hidden, self.attention(query(hidden), memory)], dim=1)
            summed = from_input + from_state(hidden)
            if steady is not None:
                summed = summed + steady[:rows]
            gates, candidate = summed.split(3 * cell.shape[1], dim=1)
            admit, keep, emit = gates.sigmoid().chunk(3, dim=1)
            cell = torch.addcmul(keep * cell, admit, candidate.tanh())
            hidden = emit * cell.tanh()
            outputs.append(hidden)
        return torch.cat(outputs), LayerState(hidden, cell, memory, steady)


def linear_over_steps(weight: Tensor) -> Callable[[Tensor], Tensor]:
    """Returns `x -> x @ weight.T`, for use at every step of a recurrence.

    Autograd would make and add a whole gradient of the weight at each step, which costs more in
    memory traffic than the step's arithmetic. This makes it once, from all the steps together.
    """
    if not (torch.is_grad_enabled() and weight.requires_grad):
        return lambda inputs: nn.functional.linear(inputs, weight)
    if torch.is_autocast_enabled(weight.device.type):
        weight = weight.to(torch.get_autocast_dtype(weight.device.type))
    uses: list[tuple[Tensor, Tensor]] = []
    link = _WeightGradient.apply(weight, uses)
    return lambda inputs: _Step.apply(inputs.to(weight.dtype), link, weight.detach(), uses)


class _WeightGradient(torch.autograd.Function):
    """Every step depends on its output, so its backward pass runs after all of theirs."""

    @staticmethod
    def forward(ctx: Any, weight: Tensor, uses: list[tuple[Tensor, Tensor]]) -> Tensor:
        ctx.uses = uses
        return weight.new_zeros(())

    @staticmethod
    def backward(ctx: Any, _: Tensor) -> tuple[Tensor, None]:
        gradients, inputs = (torch.cat(parts) for parts in zip(*ctx.uses, strict=True))
        ctx.uses.clear()
        return gradients.T @ inputs, None


class _Step(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, inputs: Tensor, link: Tensor, weight: Tensor, uses: list[Any]) -> Tensor:
        ctx.save_for_backward(inputs, weight)
        ctx.uses = uses
        return inputs @ weight.T

    @staticmethod
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None, None]:
        inputs, weight = ctx.saved_tensors
        ctx.uses.append((gradient, inputs))
        return gradient @ weight, gradient.new_zeros(()), None, None
