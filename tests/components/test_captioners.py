"""The contract that every model and variant keeps."""

from dataclasses import replace

import pytest
import torch

from components.decoding.captioning import generate_captions
from components.decoding.config import DecodeConfig
from components.errors import InputError
from components.extractors.feature_set import FeatureSet, Stream
from components.hardware import autocast
from components.model_folder import SavedModel
from components.models.batch import Batch, Steps
from components.models.layers import join_streams
from components.models.recurrent import linear_over_steps
from components.recipe import Recipe
from components.training.batches import CaptionBatches
from components.training.loop import Trainer
from tests.helpers import CPU, QUICK, SENTENCES, VARIANTS, make_clips, make_model

CLIPS = make_clips(widths=(("image", 12), ("motion", 5)))


@pytest.fixture(params=[*VARIANTS, "tied-residual"])
def model(request):
    if request.param in VARIANTS:
        return make_model(CLIPS, variant=request.param)
    return make_model(CLIPS, tie_words=True, residual=True)


def whole_batch(model, clips=CLIPS):
    batches = CaptionBatches(clips, model.tokenizer, QUICK, QUICK.admits)
    return batches.batch([group for step in batches.epoch([0]) for group in step], CPU)


def first_logits(model, batch):
    start = torch.full((len(batch.clip_ids),), model.tokenizer.start)
    return model.step(start, model.encode(batch))[0]


def test_it_learns_a_tiny_set_by_heart(model):
    config = replace(QUICK, epochs=120, learning_rate=0.01)
    trained = Trainer(model, CLIPS, None, config, seed=0).run().model
    for beam in (1, 3):
        assert tuple(generate_captions(trained, CLIPS, DecodeConfig(beam))) == SENTENCES


def test_steps_equal_the_teacher_forced_pass(model):
    batch, total = whole_batch(model.eval()), 0
    tokens, lengths, clip_rows = batch.captions
    state = model.encode(batch).select(clip_rows)
    for position in range(int(lengths.max())):
        logits, state = model.step(tokens[:, position], state)
        losses = torch.nn.functional.cross_entropy(
            logits, tokens[:, position + 1], reduction="none"
        )
        total += losses[position < lengths].sum().item()
    assert model.loss(batch).item() == pytest.approx(total, rel=1e-5)


def test_padding_and_batch_mates_change_nothing(model):
    batch = CLIPS.batch(range(len(CLIPS)))
    spoiled = {
        name: Steps(steps.values.masked_fill(~steps.mask()[..., None], 99), steps.lengths)
        for name, steps in batch.streams.items()
    }
    together = first_logits(model.eval(), Batch(batch.clip_ids, spoiled))
    alone = torch.cat([first_logits(model, CLIPS.batch([n])) for n in range(len(CLIPS))])
    torch.testing.assert_close(together, alone)


@pytest.mark.parametrize("bf16", [False, True])
def test_every_parameter_gets_a_gradient(model, bf16):
    with autocast(CPU, bf16):
        loss = model.loss(whole_batch(model))
    loss.backward()
    assert [
        name for name, p in model.named_parameters() if p.grad is None or not p.grad.any()
    ] == []


def test_one_clip_of_one_frame_trains(model):
    lone = make_clips([("rain",)], widths=(("image", 12), ("motion", 5)))
    assert model.loss(whole_batch(model, lone)).isfinite()


def test_a_saved_model_is_the_same_model(model, tmp_path):
    features = FeatureSet("set", {"image": Stream(), "motion": Stream()}, imported=True)
    saved = SavedModel(model.eval(), Recipe("multi-attention", model=model.config), features)
    saved.save(tmp_path)
    loaded = SavedModel.load(tmp_path, CPU)
    assert (loaded.recipe, loaded.features) == (saved.recipe, features)
    assert loaded.model.tokenizer.words == model.tokenizer.words
    batch = CLIPS.batch(range(len(CLIPS)))
    assert torch.equal(first_logits(loaded.model, batch), first_logits(model, batch))


@pytest.mark.parametrize(
    ("variant", "attends"),
    [("base", [True]), ("stacked", [False, True]), ("multi-layer", [True, True])],
)
def test_variants_differ_in_layers_and_attention(variant, attends):
    model = make_model(CLIPS, variant=variant)
    assert [layer.attention is not None for layer in model.decoder] == attends
    assert len(model.encoder) == len(attends)


def test_fine_tuning_keeps_the_weights_and_adds_new_words():
    initial = make_model(CLIPS).eval()
    other = make_clips([("a zebra runs",)], widths=(("image", 12), ("motion", 5)), seed=5)
    model = make_model(other, initial).eval()
    assert model.tokenizer.words == [*initial.tokenizer.words, "zebra"]
    batch = CLIPS.batch([0, 1])
    torch.testing.assert_close(first_logits(model, batch)[:, :-1], first_logits(initial, batch))
    with pytest.raises(InputError, match="another shape"):
        make_model(other, initial, encoder_width=20)


def test_the_deferred_weight_gradient_equals_autograd():
    weight, start = torch.randn(4, 4, requires_grad=True), torch.randn(3, 4, requires_grad=True)

    def gradients(linear):
        hidden = linear(linear(linear(start).tanh())[:2].tanh())
        return torch.autograd.grad(hidden.square().sum(), [weight, start])

    torch.testing.assert_close(
        gradients(linear_over_steps(weight)), gradients(lambda x: x @ weight.T)
    )


def test_a_shorter_stream_is_stretched_over_the_longer():
    long = Steps(torch.arange(4.0).view(1, 4, 1), torch.tensor([4]))
    short = Steps(torch.tensor([10.0, 20, 99]).view(1, 3, 1), torch.tensor([2]))
    joined = join_streams({"long": long, "short": short})
    assert joined.values[0].tolist() == [[0, 10], [1, 10], [2, 20], [3, 20]]
