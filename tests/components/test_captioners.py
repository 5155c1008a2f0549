"""The contract that every model and variant keeps."""

import subprocess
import sys
from dataclasses import replace

import pytest
import torch

from components.decoding.captioning import generate_captions
from components.decoding.config import DecodeConfig
from components.decoding.search import beam_search, greedy_search
from components.errors import InputError
from components.extractors.feature_set import FeatureSet, Stream
from components.hardware import autocast
from components.models.batch import Batch, Steps
from components.recipe import Recipe
from components.saved_model import SavedModel
from components.training.engine import Engine
from components.training.loop import Trainer
from tests.helpers import CPU, QUICK, SENTENCES, make_clips
from tests.variants import CLIPS, STREAMS, VARIANTS, first_logits, make_variant, whole_batch

EVERY_CLIP = CLIPS.batch(range(len(CLIPS)))


@pytest.fixture(params=VARIANTS)
def name(request):
    return request.param


@pytest.fixture
def model(name):
    return make_variant(name)


def searching(model, beam):
    plain = {"writer": "gpt2"} if type(model.greedy()) is not DecodeConfig else {}
    return type(model.greedy())(beam=beam, **plain)


def test_it_learns_a_tiny_set_by_heart(model):
    config = replace(QUICK, epochs=200, learning_rate=0.01)
    trained = Trainer(model, CLIPS, None, config, seed=0).run().model
    for beam in (1, 3):
        assert tuple(generate_captions(trained, CLIPS, searching(model, beam))) == SENTENCES


def test_steps_equal_the_teacher_forced_pass(model):
    batch = whole_batch(model.eval())
    tokens, lengths, clip_rows = batch.captions
    state, stepped = model.encode(batch).select(clip_rows), []
    for position in range(int(lengths.max())):
        logits, state = model.step(tokens[:, position], state)
        stepped.append(logits[position < lengths])
    forced = model.teacher_forced(model.encode(batch), batch.captions)
    torch.testing.assert_close(torch.cat(stepped), forced, atol=1e-4, rtol=1e-4)


@pytest.mark.parametrize("timed", [True, False])
def test_padding_and_batch_mates_change_nothing(name, timed):
    clips = make_clips(widths=STREAMS, timed=timed)
    model, batch = make_variant(name, clips, dropout=0.3).eval(), clips.batch(range(len(clips)))
    spoiled = {
        stream: Steps(
            steps.values.masked_fill(~steps.mask()[..., None], 99),
            steps.lengths,
            steps.seconds.masked_fill(~steps.mask(), 4.5) if timed else None,
        )
        for stream, steps in batch.streams.items()
    }
    with torch.inference_mode():
        together = first_logits(model, Batch(batch.clip_ids, spoiled))
        alone = torch.cat([first_logits(model, clips.batch([n])) for n in range(len(clips))])
    torch.testing.assert_close(together, alone, atol=1e-4, rtol=1e-4)


@torch.inference_mode()
def test_a_beam_of_one_equals_greedy(model):
    config, model = DecodeConfig(max_words=6), model.eval()
    found = [
        search(model, model.encode(EVERY_CLIP), len(CLIPS), config)
        for search in (beam_search, greedy_search)
    ]
    assert found[0] == found[1]


@pytest.mark.parametrize("bf16", [False, True])
def test_every_parameter_gets_a_gradient(model, bf16):
    batch = whole_batch(model)
    Engine(model, QUICK).step(lambda: model.loss(batch), 0.01)  # adapters start at zero
    with autocast(CPU, bf16):
        loss = model.loss(batch)
    loss.backward()
    trainable = {name: p.grad for name, p in model.named_parameters() if p.requires_grad}
    assert [name for name, grad in trainable.items() if grad is None or not grad.any()] == []
    assert all(grad.isfinite().all() for grad in trainable.values())


def test_one_clip_of_one_frame_trains(name):
    lone = make_clips([("rain",)])
    model = make_variant(name, lone)
    assert model.loss(whole_batch(model, lone)).isfinite()


def test_a_clip_that_lacks_the_only_stream_still_gets_a_caption(name):
    heard = make_clips(widths=(("audio", 5),), timed=True)
    model = make_variant(name, heard)
    model.loss(whole_batch(model, heard)).backward()
    assert all(p.grad.isfinite().all() for p in model.parameters() if p.grad is not None)
    with torch.inference_mode():
        assert first_logits(model.eval(), heard.batch([1])).isfinite().all()


def test_a_saved_model_is_the_same_model(name, model, tmp_path):
    features = FeatureSet("set", {stream: Stream() for stream in CLIPS.streams}, imported=True)
    decode = type(model.greedy())(max_words=5)
    recipe = Recipe(name.partition("/")[0], "set", model=model.config, decode=decode)
    saved = SavedModel(model.eval(), recipe, features)
    saved.save(tmp_path)
    loaded = SavedModel.load(tmp_path, CPU)
    assert (loaded.recipe, loaded.features) == (recipe, features)
    assert torch.equal(first_logits(loaded.model, EVERY_CLIP), first_logits(model, EVERY_CLIP))
    assert list(loaded.captions(CLIPS)) == list(saved.captions(CLIPS))


@pytest.mark.parametrize("name", [name for name in VARIANTS if name.endswith(("paper", "small"))])
def test_fine_tuning_keeps_the_weights_and_learns_new_words(name):
    initial = make_variant(name)
    other = make_clips([("a zebra runs",), ("rain falls",)], STREAMS, seed=5, timed=True)
    model = make_variant(name, other, initial)
    tokenizer, weights = model.tokenizer, model.state_dict()
    assert tokenizer.encode(SENTENCES[1]) == initial.tokenizer.encode(SENTENCES[1])
    assert tokenizer.decode(tokenizer.encode("zebra")) == "zebra"
    for key, given in initial.state_dict().items():
        assert torch.equal(weights[key][: len(given)], given), key


def test_fine_tuning_refuses_another_shape():
    with pytest.raises(InputError, match="another shape"):
        make_variant("stacked-lstm/paper", initial=make_variant("stacked-lstm/paper", width=8))


def test_models_import_without_the_rest_of_the_stack():
    absent = ["ray", "mlflow", "av", "pydantic", "faiss", "sentence_transformers", "cv2"]
    code = f"import sys; sys.modules.update(dict.fromkeys({[*absent, 'platformdirs']}));"
    code += "import benchmarks.network, benchmarks.search, benchmarks.training;"
    code += "from components.models.methods import METHODS;"
    code += "[method.captioner() for method in METHODS.values()]"
    subprocess.run([sys.executable, "-c", code], check=True)
