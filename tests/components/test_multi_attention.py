import pytest
import torch

from components.layers.recurrent import linear_over_steps
from reelcap.testing import CLIPS
from tests.helpers import make_model


@pytest.mark.parametrize(
    ("variant", "attends"),
    [("base", [True]), ("stacked", [False, True]), ("multi-layer", [True, True])],
)
def test_variants_differ_in_layers_and_attention(variant, attends):
    model = make_model(CLIPS, variant=variant)
    assert [layer.attention is not None for layer in model.decoder] == attends
    assert len(model.encoder) == len(attends)


def test_the_deferred_weight_gradient_equals_autograd():
    weight, start = torch.randn(4, 4, requires_grad=True), torch.randn(3, 4, requires_grad=True)

    def gradients(linear):
        hidden = linear(linear(linear(start).tanh())[:2].tanh())
        return torch.autograd.grad(hidden.square().sum(), [weight, start])

    torch.testing.assert_close(
        gradients(linear_over_steps(weight)), gradients(lambda x: x @ weight.T)
    )
