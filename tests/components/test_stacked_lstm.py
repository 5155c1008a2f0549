import pytest
import torch
from torch.nn.functional import cross_entropy, one_hot

from components.layers.joining import join_streams
from reelcap.testing import CLIPS, whole_batch
from tests.variants import make_variant


def loss_and_parts(**changes):
    model = make_variant("stacked-lstm/paper", **changes)
    batch = whole_batch(model)
    logits, targets = (
        model.teacher_forced(model.encode(batch), batch.captions),
        batch.captions.packed()[1],
    )
    squares = (logits.softmax(1) - one_hot(targets, logits.shape[1])).square().sum()
    return model.loss(batch), cross_entropy(logits, targets, reduction="sum"), squares


@pytest.mark.parametrize("error", ["words", "video"])
def test_lambda_one_is_plain_cross_entropy(error):
    loss, entropy, _ = loss_and_parts(cross_entropy_share=1.0, squared_error=error)
    assert torch.equal(loss, entropy)


@pytest.mark.parametrize("share", [0.0, 0.1, 0.7])
def test_the_squared_error_is_summed_over_the_vocabulary(share):
    loss, entropy, squares = loss_and_parts(cross_entropy_share=share)
    torch.testing.assert_close(loss, share * entropy + (1 - share) * squares)


def test_the_video_gap_moves_the_encoder_and_not_the_words():
    model = make_variant("stacked-lstm/video-gap")
    batch = whole_batch(model)
    logits = model.teacher_forced(model.encode(batch), batch.captions)
    gap = model.loss(batch) - 0.1 * model.cross_entropy(logits, batch.captions.packed()[1])
    gap.backward()
    assert gap > 0 and model.encoder[0].weight_ih_l0.grad.abs().max() > 1e-3
    assert model.words.weight.grad.abs().max() < 1e-6


def test_the_second_layer_is_added_backwards():
    model, batch = make_variant("stacked-lstm/three-layers"), CLIPS.batch([1, 2])
    frames = join_streams(model.standardise(batch.streams))
    length = int(frames.lengths[0])
    assert 1 < length < frames.values.shape[1]
    first = model.encoder[0](frames.values[0, :length])[0]
    second = model.encoder[1](first)[0]
    expected = first + second.flip(0) + model.encoder[2](second)[0]
    torch.testing.assert_close(model.merged_layers(batch).values[0, :length], expected)
