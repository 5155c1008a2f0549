"""The `vlm` method against transformers and peft as they come, on tiny random networks."""

import copy
import pickle
from dataclasses import replace

import peft
import pytest
import torch
import transformers

from components.base.errors import InputError
from components.data.batch import Batch, Steps
from components.data.feature_set import FeatureSet, Stream
from components.decoding import consensus
from components.decoding.search import draw_captions
from components.extractors import running
from components.extractors.chat import conversation, processed
from components.hardware.devices import full_precision, runs_int8
from components.int8.frozen import pack_frozen_layers
from components.methods.vlm import loading
from components.methods.vlm.general_reader import GeneralReader
from components.methods.vlm.tree_reader import TreeReader
from components.model_folder.recipe import Recipe
from components.model_folder.saved_model import SavedModel
from components.models.captioning import generate_captions
from components.prompting.config import PromptedDecode
from components.prompting.local import LocalModel
from components.training.loop import EpochDone, Trainer
from reelcap.testing import CPU, QUICK, first_logits, whole_batch
from tests.vlms import CAPTIONS, FAMILIES, folder_of, make_vlm, pictures_of, token_clips

COUNTS = (1, 2, 1, 3)
SHORT = PromptedDecode(max_words=6)


@pytest.fixture(autouse=True)
def _without_bf16(monkeypatch):
    """Results are compared closely here, which the bf16 of some CPUs would not allow."""
    monkeypatch.setattr(running, "gains_from_bf16", lambda _: False)


def saved(model, folder):
    features = FeatureSet("vlm", {"tokens": Stream(model.config.network, kind="tokens")})
    recipe = Recipe("vlm", "vlm", model=model.config, decode=SHORT)
    SavedModel(model, recipe, features).save(folder)
    return folder


def plain_loss(network, model, family, prompts=None):
    """The sum over all captions, each with its own pass from the pixels on."""
    processor, total = model.tokenizer.processor, 0
    for clip, (count, captions) in enumerate(zip(COUNTS, CAPTIONS, strict=True)):
        for number, caption in enumerate(captions):
            prompt = prompts and prompts[clip][number]
            text = conversation(processor, count, prompt or model.config.request.rule.prompt)
            inputs = dict(processed(processor, [text], [pictures_of(family, clip, count)]))
            answer = torch.tensor([[*model.tokenizer.encode(caption), model.tokenizer.end]])
            labels = torch.cat([torch.full_like(inputs["input_ids"], -100), answer], 1)
            more = {
                "input_ids": answer,
                "attention_mask": answer**0,
                "mm_token_type_ids": answer * 0,
            }
            inputs |= {n: torch.cat([inputs[n], v], 1) for n, v in more.items() if n in inputs}
            total += network(**inputs, labels=labels).loss * answer.numel()
    return total


@pytest.mark.parametrize("family", FAMILIES)
def test_loss_and_gradients_equal_a_plain_loop_on_the_adapter_as_peft_loads_it(family, tmp_path):
    model = make_vlm(family, tuned=True)
    base = transformers.AutoModelForImageTextToText.from_pretrained(folder_of(family))
    plain = peft.PeftModel.from_pretrained(base, saved(model, tmp_path), is_trainable=True)
    ours, theirs = (
        model.loss(whole_batch(model, token_clips(family))),
        plain_loss(plain, model, family),
    )
    assert ours.item() == pytest.approx(theirs.item(), rel=1e-3)
    (ours + theirs).backward()
    gradients = [
        torch.cat([p.grad.flatten() for p in each.parameters() if p.requires_grad])
        for each in (model, plain)
    ]
    assert (gradients[0] - gradients[1]).norm() < 0.01 * gradients[1].norm()
    assert plain.peft_config["default"].base_model_name_or_path == model.config.network


@pytest.mark.parametrize("family", ["smolvlm", "qwen2_vl"])
def test_each_caption_follows_its_own_prompt_unless_the_recipe_sets_one(family):
    prompts = (("Who?", "Who runs, and how?", None), ("Describe it.",), ("What?",) * 2, (None,))
    base = transformers.AutoModelForImageTextToText.from_pretrained(folder_of(family))
    for model, asked in ((make_vlm(family), prompts), (make_vlm(family, prompt="Say."), None)):
        ours = model.loss(whole_batch(model, replace(token_clips(family), prompts=prompts)))
        assert ours.item() == pytest.approx(plain_loss(base, model, family, asked).item(), rel=1e-3)


@pytest.mark.parametrize("family", FAMILIES)
def test_untrained_captions_from_stored_tokens_equal_transformers_own(family):
    model, clips = make_vlm(family, rank=0), token_clips(family)
    general = LocalModel(
        folder_of(family), model.config.request, replace(SHORT, precision="fp32"), 0
    )
    expected = [
        one for [one] in general([pictures_of(family, *pair) for pair in enumerate(COUNTS)])
    ]
    assert list(generate_captions(model, clips, SHORT)) == expected
    assert len(set(expected)) > 1


@pytest.mark.parametrize("decode", [SHORT, replace(SHORT, beam=3), replace(SHORT, samples=8)])
def test_the_fast_path_searches_and_draws_as_the_general_one_does(decode, monkeypatch):
    fast = make_vlm(tuned=True)
    monkeypatch.setattr(loading, "has_fast_path", lambda _: False)
    (general := make_vlm()).load_state_dict(fast.state_dict())
    assert (type(fast._reader), type(general._reader)) == (TreeReader, GeneralReader)
    captions = [list(generate_captions(m, token_clips(), decode)) for m in (fast, general)]
    assert captions[0] == captions[1]


@pytest.mark.parametrize("family", ["smolvlm", "qwen2_vl"])
def test_steps_equal_the_teacher_forced_pass(family):
    clips = token_clips(family, (1, 2, 1, 3) if family == "smolvlm" else (2,) * 4)
    batch = whole_batch(model := make_vlm(family, clips, tuned=True).eval(), clips)
    tokens, lengths, clip_rows = batch.captions
    state, stepped = model.encode(batch).select(clip_rows), []
    with torch.no_grad():
        for position in range(3):  # after which a caption that runs on is ended
            logits, state = model.step(tokens[:, position], state)
            stepped.append(logits[position < lengths])
        forced = model.teacher_forced(model.encode(batch), batch.captions)
    torch.testing.assert_close(
        stepped := torch.cat(stepped), forced[: len(stepped)], atol=1e-4, rtol=0
    )


def test_frames_that_are_seen_apart_share_out_the_draws_and_a_search_takes_the_middle(monkeypatch):
    def frame(number):
        steps = whole.streams["tokens"]
        values = steps.values.chunk(3, dim=1)[number]
        return Batch(whole.clip_ids, {"tokens": Steps(values, steps.lengths // 3)})

    def noted(*given):
        drawn.append(draw_captions(*given))
        return drawn[-1]

    whole, drawn = token_clips(counts=(3,) * 4).batch(range(4)), []
    apart, plain = (make_vlm(frames_apart=own).eval() for own in (True, False))
    monkeypatch.setattr(consensus, "draw_captions", noted)
    with torch.no_grad():
        assert apart.captions(whole, SHORT) == plain.captions(frame(1), SHORT)
        apart.captions(whole, replace(SHORT, samples=6, sample_temperature=1e-4))
        for number in range(3):
            plain.captions(frame(number), replace(SHORT, samples=2, sample_temperature=1e-4))
    assert drawn[:3] == drawn[3:] and drawn[0] != drawn[1]


def test_it_learns_captions_as_they_are_written():
    written = tuple(captions[-1:] for captions in CAPTIONS)
    clips = token_clips(captions=written)
    layers = ("q_proj", "v_proj", "o_proj", "up_proj", "down_proj")
    config = replace(QUICK, epochs=150, learning_rate=0.01, average_share=0, schedule="cosine")
    model = (
        Trainer(make_vlm(clips=clips, rank=16, layers=layers), clips, None, config, 0).run().model
    )
    for decode in (PromptedDecode(), PromptedDecode(samples=8, sample_temperature=0.2)):
        assert list(generate_captions(model, clips, decode)) == [one for (one,) in written]


def test_accumulating_changes_no_loss_and_self_critical_training_runs():
    def losses(**changes):
        seen, config = [], replace(QUICK, learning_rate=0.01, **changes)
        Trainer(make_vlm(), token_clips(), None, config, 0).run(None, seen.append)
        return [loss for event in seen if isinstance(event, EpochDone) for loss in event.losses]

    assert losses(accumulate=4) == pytest.approx(whole := losses(), rel=1e-4)
    assert len(losses(self_critical_epochs=1)) > len(whole)


def test_a_saved_pickled_or_copied_model_is_the_same_and_holds_only_its_adapter(tmp_path):
    model, batch = make_vlm(tuned=True).eval(), token_clips().batch(range(4))
    assert all(".lora_" in name or "standardise" in name for name in model.state_dict())
    sent = pickle.dumps(model)
    assert len(sent) < (folder_of("smolvlm") / "model.safetensors").stat().st_size
    loaded = SavedModel.load(saved(model, tmp_path), CPU).model
    assert not (tmp_path / "weights.safetensors").exists()
    with torch.no_grad():
        for twin in (loaded, pickle.loads(sent), copy.deepcopy(model)):
            assert torch.equal(first_logits(twin, batch), first_logits(model, batch))
        assert not torch.equal(first_logits(make_vlm(), batch), first_logits(model, batch))


def test_layers_and_prompts_that_the_model_cannot_take_are_refused():
    with pytest.raises(InputError, match=r"model\.layers .* Choose from: down_proj"):
        make_vlm(layers=("q_proj", "query"))
    with pytest.raises(InputError, match="holds <image>, which the model reserves"):
        make_vlm(prompt="What is in <image>?")


@pytest.mark.skipif(not runs_int8(CPU), reason="8 bits need AVX2")
def test_packed_frozen_layers_pass_gradients_and_yield_to_full_precision():
    torch.manual_seed(0)
    exact = torch.nn.Linear(320, 500).requires_grad_(False)
    pack_frozen_layers(packed := copy.deepcopy(exact))
    inputs, weights = torch.randn(2, 7, 320, requires_grad=True), torch.randn(500)
    outputs = [layer(inputs) for layer in (exact, packed)]
    gradients = [torch.autograd.grad((output * weights).sum(), inputs)[0] for output in outputs]
    for expected, found in (outputs, gradients):
        assert 0 < (found - expected).norm() < 0.03 * expected.norm()
    with full_precision(CPU):
        assert torch.equal(packed(inputs), outputs[0])
