"""An LSTM layer gives the same through graphs. Without a GPU, recording them is imitated."""

import copy
import pickle

import pytest
import torch
from hypothesis import given, settings
from hypothesis import strategies as st

from components.data.batch import Steps
from components.hardware import graphs
from components.hardware.devices import autocast, best_device
from components.layers import recurrent
from components.layers.recurrent import AdditiveAttention, AttentiveLSTM

DEVICE = best_device()


def imitate(_recorder, work):
    """Like a graph, it reads and writes the same tensors every time."""
    results = work()

    def replay():
        for kept, new in zip(results, work(), strict=True):
            kept.copy_(new)
        return results

    return replay


def outputs_and_gradients(layer, lengths, frames, by_graph, bf16=False):
    """The layer is used twice before the backward pass, as the metric loss uses it."""
    rows_per_step = [sum(length > step for length in lengths) for step in range(max(lengths))]
    random, rows, found = torch.Generator().manual_seed(0), len(lengths), []

    def drawn(*shape):
        found.append(torch.randn(shape, generator=random).to(DEVICE).requires_grad_())
        return found[-1]

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(recurrent, "gains_from_graphs", lambda _: by_graph)
        if DEVICE.type == "cpu":
            patch.setattr(graphs._Recorder, "record", imitate)
        results = []
        with autocast(DEVICE, bf16):
            for _ in range(2):
                clip = Steps(drawn(rows, frames, 5), 1 + torch.arange(rows) % frames)
                state = layer.start(drawn(rows, 4), drawn(rows, 4), clip)
                state = state._replace(steady=None if layer.attention else drawn(rows, 16))
                outputs, after = layer(drawn(sum(lengths), 3), rows_per_step, state)
                results += [outputs, after.hidden, after.cell]
        loss = sum(result.float().sin().sum() for result in results)
        leaves = [*found, *layer.parameters()]
        return [*results, *torch.autograd.grad(loss, leaves, materialize_grads=True)]


def make_layer(attends):
    torch.manual_seed(0)
    return AttentiveLSTM(3, 4, AdditiveAttention(5, 4, 6) if attends else None).to(DEVICE)


@settings(max_examples=15)
@given(st.lists(st.integers(2, 11), min_size=1, max_size=9), st.integers(1, 9), st.booleans())
def test_outputs_and_gradients_are_those_of_single_steps(lengths, frames, attends):
    layer = make_layer(attends)
    replayed, plain = (outputs_and_gradients(layer, lengths, frames, way) for way in (True, False))
    torch.testing.assert_close(replayed, plain, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("attends", [True, False])
def test_it_is_close_in_bf16(attends):
    layer = make_layer(attends)
    exact = outputs_and_gradients(layer, [5, 3, 2], 4, by_graph=True)
    rounded = outputs_and_gradients(layer, [5, 3, 2], 4, by_graph=True, bf16=True)
    assert not torch.equal(exact[0], rounded[0].float())
    torch.testing.assert_close(rounded, exact, atol=0.1, rtol=0.1, check_dtype=False)


def test_similar_batches_share_their_graphs_and_copies_take_none():
    layer = make_layer(attends=True)
    for lengths, frames in (([9] * 7, 8), ([16, 12, 9, 9, 7, 3, 2, 2], 5)):
        outputs_and_gradients(layer, lengths, frames, by_graph=True)
    assert len(layer._replayed._passes) == 1
    for twin in (copy.deepcopy(layer), pickle.loads(pickle.dumps(layer))):
        assert not twin._replayed._passes
