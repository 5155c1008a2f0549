"""An LSTM layer that attends over a clip, for training and for search alike."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from components.data.batch import Steps
from components.hardware.graphs import Replayed, gains_from_graphs
from components.layers.packing import Grid

_STEPS_ROUNDED_TO = 8  # so that a few graphs serve all batches


class Memory(NamedTuple):
    """What a row attends over."""

    values: Tensor  # (rows, steps, width)
    keys: Tensor  # (rows, steps, attention width)
    bias: Tensor  # (rows, steps): −inf on padding

    def first(self, rows: int) -> "Memory":
        return self if rows == len(self.bias) else Memory(*(part[:rows] for part in self))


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

    def weights(self, query: Tensor, memory: Memory) -> Tensor:
        """Turns the query U·hidden, (rows, attention width), into attention, (rows, steps)."""
        return _attention(query, memory, self.score.weight[0])


def _attention(query: Tensor, memory: Memory, score: Tensor) -> Tensor:
    return ((memory.keys + query[:, None]).tanh_() @ score + memory.bias).softmax(-1)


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
        self._replayed = Replayed(_over_grid)

    def start(self, hidden: Tensor, cell: Tensor, steps: Steps) -> LayerState:
        return LayerState(hidden, cell, self.attention.remember(steps) if self.attention else None)

    def blank(self, rows: int, steady: Tensor | None = None) -> LayerState:
        """Returns the state of a layer without attention that has read nothing yet."""
        zeros = self.from_input.bias.new_zeros(rows, self.from_state.in_features)
        return LayerState(zeros, zeros, None, steady)

    def forward(
        self, inputs: Tensor, rows_per_step: Sequence[int], state: LayerState
    ) -> tuple[Tensor, LayerState]:
        """Reads packed inputs (tokens, input width).

        It returns the outputs (tokens, width), and the state of the last step's rows.
        """
        weights = [self.from_state.weight]
        if self.attention:
            weights += [self.attention.query.weight, self.attention.score.weight[0]]
        from_inputs = self.from_input(inputs)
        if len(rows_per_step) > 1 and gains_from_graphs(from_inputs):
            outputs, cell = self._by_graph(from_inputs, rows_per_step, state, weights)
        else:
            hiddens, cells = _recur(from_inputs.split(list(rows_per_step)), state, *weights)
            outputs, cell = torch.cat(hiddens), cells[-1]
        memory = state.memory and state.memory.first(len(cell))
        return outputs, LayerState(outputs[-len(cell) :], cell, memory, state.steady)

    def _by_graph(
        self, inputs: Tensor, rows_per_step: Sequence[int], state: LayerState, weights: list[Tensor]
    ) -> tuple[Tensor, Tensor]:
        """Pads all to round sizes. It returns the packed outputs, and the last step's cells."""
        rows, steps = _round_rows(rows_per_step[0]), _round_steps(len(rows_per_step))
        grid = Grid(rows_per_step, inputs.device, rows, steps)
        # Spare rows repeat the last one, since attention over nothing is undefined.
        filled = torch.arange(rows, device=inputs.device).clamp(max=rows_per_step[0] - 1)
        hidden, cell, memory, steady = state.select(filled)
        padded = grid.pad(inputs) if steady is None else grid.pad(inputs) + steady[:, None]
        tensors = [padded, hidden, cell, *map(_for_products, weights)]
        if memory:
            spare, pad = (
                _round_steps(memory.bias.shape[1]) - memory.bias.shape[1],
                nn.functional.pad,
            )
            tensors += [pad(_for_products(part), (0, 0, 0, spare)) for part in memory[:2]]
            tensors.append(pad(memory.bias, (0, spare), value=-torch.inf))
        hiddens, cells = self._replayed(*tensors)
        return grid.pack(hiddens), cells[: rows_per_step[-1], len(rows_per_step) - 1]


def _round_steps(steps: int) -> int:
    return steps + -steps % _STEPS_ROUNDED_TO


def _round_rows(rows: int) -> int:
    """Rounds up to the next of 64, 96, 128, 192, 256 and so on."""
    return rows + -rows % (1 << max(0, rows.bit_length() - 2))


def _over_grid(inputs: Tensor, hidden: Tensor, cell: Tensor, *rest: Tensor) -> tuple[Tensor, ...]:
    """The rest are the weights, and with attention, the memory. All rows take every step."""
    state = LayerState(hidden, cell, Memory(*rest[3:]) if rest[3:] else None)
    return tuple(torch.stack(own, 1) for own in _recur(inputs.unbind(1), state, *rest[:3]))


def _recur(
    inputs: Iterable[Tensor], state: LayerState, gate_weight: Tensor, *attention: Tensor
) -> tuple[list[Tensor], list[Tensor]]:
    """Returns each step's hidden states and cells. `attention` is the query's weight, and w."""
    hidden, cell, memory, steady = state
    from_state = linear_over_steps(gate_weight)
    query = linear_over_steps(attention[0]) if attention else None
    hiddens, cells = [], []
    for from_input in inputs:
        if (rows := len(from_input)) < len(hidden):
            hidden, cell, memory = hidden[:rows], cell[:rows], memory and memory.first(rows)
        if query and memory:
            attended = _attention(query(hidden), memory, attention[1])[:, None] @ memory.values
            hidden = torch.cat([hidden, attended.squeeze(1)], dim=1)
        summed = from_input + from_state(hidden)
        if steady is not None:
            summed = summed + steady[:rows]
        gates, candidate = summed.split(3 * cell.shape[1], dim=1)
        admit, keep, emit = gates.sigmoid().chunk(3, dim=1)
        cell = torch.addcmul(keep * cell, admit, candidate.tanh())
        hidden = emit * cell.tanh()
        hiddens.append(hidden)
        cells.append(cell)
    return hiddens, cells


def linear_over_steps(weight: Tensor) -> Callable[[Tensor], Tensor]:
    """Returns `x -> x @ weight.T`, for use at every step of a recurrence.

    Autograd would make and add a whole gradient of the weight at each step, which costs more in
    memory traffic than the step's arithmetic. This makes it once, from all the steps together.
    """
    if not (torch.is_grad_enabled() and weight.requires_grad):
        return lambda inputs: nn.functional.linear(inputs, weight)
    weight = _for_products(weight)
    uses: list[tuple[Tensor, Tensor]] = []
    link = _WeightGradient.apply(weight, uses)
    return lambda inputs: _Step.apply(inputs.to(weight.dtype), link, weight.detach(), uses)


def _for_products(tensor: Tensor) -> Tensor:
    """Casts it once, where autocast would at every step."""
    kind = tensor.device.type
    return tensor.to(torch.get_autocast_dtype(kind)) if torch.is_autocast_enabled(kind) else tensor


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
    def backward(ctx: Any, gradient: Tensor) -> tuple[Tensor, None, None, None]:
        inputs, weight = ctx.saved_tensors
        ctx.uses.append((gradient, inputs))
        return gradient @ weight, None, None, None
