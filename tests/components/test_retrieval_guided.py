import copy
from collections import Counter
from dataclasses import replace

import pytest
import torch
import transformers

from components.base.errors import InputError
from components.methods.retrieval_guided.config import RetrievalDecodeConfig
from components.methods.retrieval_guided.selector import RandomSelector
from components.methods.retrieval_guided.subwords import Subwords
from components.text import vocabulary
from components.training.checkpoint import load_checkpoint
from components.training.loop import EpochDone, Trainer
from reelcap.testing import CLIPS, QUICK, SENTENCES, whole_batch
from tests import networks
from tests.helpers import many_captions
from tests.variants import make_variant

SHARES = [0.3, 0.7]
DECAYING = replace(QUICK, epochs=4, weight_decay=0.5, learning_rate=0.01)


@pytest.mark.parametrize("variant", ["paper", "small"])
def test_beta_zero_leaves_the_second_stage_untouched(variant):
    model = make_variant(f"retrieval-guided/{variant}", beta=0.0)
    before = copy.deepcopy(model.state_dict())
    after = Trainer(model, CLIPS, None, DECAYING, 0).run().model.state_dict()
    moved = {name.split(".")[0] for name in before if not torch.equal(before[name], after[name])}
    assert "decoder" in moved and "second_stage" not in moved


def test_joining_the_stages_finds_the_conditioning_as_it_was_built(tmp_path):
    model = make_variant("retrieval-guided/small", conditioned=False)
    Trainer(model, CLIPS, None, DECAYING, 0).run(first_phase=tmp_path / "first")
    weights = load_checkpoint(tmp_path / "first")[1]["model"]
    assert weights["second_stage.shares"].tolist() == pytest.approx(SHARES)
    for name in ("from_hidden", "from_draft", "from_sentence"):
        assert not weights[f"second_stage.{name}.weight"].any()
        assert getattr(model.second_stage, name).weight.any()


def test_trials_that_share_a_first_phase_would_each_have_trained_the_same_one(tmp_path):
    def first_phase(**changes):
        model = make_variant("retrieval-guided/small", **changes)
        Trainer(model, CLIPS, None, DECAYING, 0).run(first_phase=tmp_path / "first")
        return model.config.first_phase(), load_checkpoint(tmp_path / "first")[1]["model"]

    key, weights = first_phase()
    same_key, same = first_phase(retrieved=5, drawn=1, beta=0.2, joint_rate_scale=0.1)
    assert key == same_key != first_phase(beta=0.0)[0]
    torch.testing.assert_close(weights, same, atol=0, rtol=0)


def test_only_gpt2s_gradients_are_scaled():
    def gradients(scale):
        model = make_variant("retrieval-guided/paper", gpt2_gradient_scale=scale).eval()
        model.loss(whole_batch(model)).backward()
        return model.project.weight.grad, model.second_stage.gpt2.token_table.grad / scale

    torch.testing.assert_close(gradients(0.01), gradients(1.0))


def test_cached_states_are_never_served_to_other_frozen_weights():
    model, other = (make_variant("retrieval-guided/small").eval() for _ in range(2))
    other.second_stage.gpt2.network.wpe.weight.mul_(2)
    captions = whole_batch(model).captions
    assert not torch.allclose(*(each.second_stage.gpt2.lower(captions) for each in (model, other)))


def test_a_rare_token_is_one_unknown_that_is_never_written(tmp_path, monkeypatch):
    monkeypatch.setattr(vocabulary, "_ALWAYS_KEPT", 0)
    made = Subwords.pretrained(networks.gpt2(), True).extended(["a dog runs", "a dog"], 2)
    made.save(tmp_path)
    for tokenizer in (made, Subwords.load(tmp_path, spells=False)):
        *known, unknown = tokenizer.encode("a dog runs")
        assert tokenizer.decode(known) == "a dog" and unknown in tokenizer.never_generated


def test_beta_moves_the_first_stage():
    def gradients(beta):
        model = make_variant("retrieval-guided/paper", beta=beta).eval()
        model.loss(whole_batch(model)).backward()
        return torch.cat(
            [p.grad.flatten() for p in (*model.decoder.parameters(), model.project.weight)]
        )

    alone, some, more = map(gradients, (0.0, 0.6, 1.2))
    assert torch.cosine_similarity(alone, some - alone, 0).abs() < 0.999  # no mere learning rate
    assert (some - alone).norm() > 0.1 * alone.norm()
    torch.testing.assert_close(more - alone, 2 * (some - alone), atol=1e-4, rtol=1e-3)


def test_the_loss_is_the_drafts_plus_beta_times_the_mixtures():
    model = make_variant("retrieval-guided/paper").eval()
    batch = whole_batch(model)
    mixed = model.teacher_forced(model.encode(batch), batch.captions)
    guided = torch.nn.functional.nll_loss(mixed, batch.captions.packed()[1], reduction="sum")
    draft = make_variant("retrieval-guided/paper", beta=0.0).eval().loss(batch)
    torch.testing.assert_close(model.loss(batch), draft + 0.6 * guided)


def test_the_retrieved_sentences_change_what_is_predicted():
    model, batch = make_variant("retrieval-guided/paper").eval(), CLIPS.batch([0])
    start = torch.tensor([model.tokenizer.start])
    before = model.step(start, model.encode(batch))[0]
    model.assets.sentences[:] = ["rain"] * len(SENTENCES)
    assert not torch.allclose(model.step(start, model.encode(batch))[0], before, atol=1e-3)


def test_training_draws_q_of_the_k_sentences():
    model, batch = make_variant("retrieval-guided/paper", retrieved=4), CLIPS.batch([0])
    assert model.eval().encode(batch).log_weights.shape == (1, 4)
    drawn = {tuple(sorted(model.train().encode(batch).log_weights[0].tolist())) for _ in range(20)}
    assert len(drawn) > 2 and {len(weights) for weights in drawn} == {2}


def test_a_clip_never_retrieves_its_own_captions(monkeypatch):
    clips, seen = many_captions(), []
    model = make_variant("retrieval-guided/paper", clips, retrieved=6)
    nearest = model.assets.nearest

    def spy(queries, ids, k):
        found = nearest(queries, ids, k)
        seen.extend(zip(ids, found, strict=True))
        return found

    monkeypatch.setattr(model.assets, "nearest", spy)
    Trainer(model, clips, clips, QUICK, 0).run()
    assert {id_ for id_, _ in seen} == set(clips.ids)
    for id_, matches in seen:
        others = set(SENTENCES) - set(clips.references[clips.ids.index(id_)])
        assert {match.sentence for match in matches} == others | {""}


@pytest.mark.parametrize("variant", ["paper", "small"])
def test_the_split_network_is_gpt2(variant):
    model = make_variant(f"retrieval-guided/{variant}").eval()
    captions, gpt2 = whole_batch(model).captions, model.second_stage.gpt2
    kept = torch.tensor(model.tokenizer.kept)
    whole = transformers.GPT2LMHeadModel.from_pretrained(networks.gpt2()).eval()
    expected = whole(kept[captions.tokens[:, :-1]]).logits[..., kept]
    real = torch.arange(expected.shape[1]) < captions.lengths[:, None]
    for _ in ("computed", "cached"):
        ours = gpt2.logits(gpt2.upper(gpt2.lower(captions), captions.lengths))
        torch.testing.assert_close(ours[real], expected[real], atol=1e-4, rtol=1e-4)


def test_a_short_run_reaches_the_second_phase_and_resumes_without_frozen_weights(tmp_path):
    def run(checkpoint):
        epochs, model = [], make_variant("retrieval-guided/small")
        config = replace(DECAYING, epochs=50, max_steps=4)
        trained = Trainer(model, CLIPS, CLIPS, config, 0).run(checkpoint, epochs.append)
        return trained.model.state_dict(), [e for e in epochs if isinstance(e, EpochDone)]

    whole, epochs = run(tmp_path / "checkpoint")
    assert [bool(epoch.validation) for epoch in epochs] == [False, False, True, True]
    assert not any("wte" in name for name in load_checkpoint(tmp_path / "checkpoint")[1]["model"])
    resumed, epochs = run(tmp_path / "checkpoint")
    assert len(epochs) == 1
    torch.testing.assert_close(resumed, whole)


def test_drawn_words_follow_from_the_seed_and_the_clip_alone():
    model, config = (
        make_variant("retrieval-guided/paper").eval(),
        RetrievalDecodeConfig(max_words=8),
    )
    batch = CLIPS.batch(range(len(CLIPS)))
    together = model.generate(batch, config)
    assert [model.generate(CLIPS.batch([n]), config)[0] for n in range(len(CLIPS))] == together
    assert model.generate(batch, config, seed=1) != together


def test_the_selector_weighs_the_likeliest_words_by_likeness_to_the_draft():
    axes = torch.tensor([[1.0, -1, 0, 0], [0, 0, 1, -1]])
    half = torch.stack([axes[0], 0.5 * axes[0] + 0.75**0.5 * axes[1], axes[1], axes[0]])
    table = torch.cat([half, -half])  # correlations with the first word: 1, 0.5, 0, 1, ...
    chances = torch.tensor([0.2, 0.4, 0.3, 0.1, 0, 0, 0, 0]).log().expand(3000, -1)
    config = RetrievalDecodeConfig(candidates=3)
    selector = RandomSelector(table, [[0]] * 3000, 7, [str(n) for n in range(3000)], config, 0)
    drawn = Counter(selector(chances, torch.arange(3000)).tolist())
    weights = torch.tensor([0.2 * 1, 0.4 * 0.5, 0.3 * 0.05])  # 0.05 is the least correlation
    expected = (weights / weights.sum()).tolist()
    assert [drawn[word] / 3000 for word in range(3)] == pytest.approx(expected, abs=0.02)
    assert 3 not in drawn  # as like the draft as can be, but not among the likeliest


def test_the_selector_says_each_word_of_the_draft_once_and_then_ends():
    config = RetrievalDecodeConfig(correlation_power=8)
    selector = RandomSelector(torch.eye(6), [[2, 4]], 0, ["clip"], config, 0)
    said = [selector(torch.zeros(1, 6), torch.tensor([0])).item() for _ in range(3)]
    assert (sorted(said[:2]), said[2]) == ([2, 4], 0)


def test_a_limited_tokenizer_still_spells_any_text():
    tokenizer = Subwords.pretrained(networks.gpt2(), limited=True).extended(["A dog runs."])
    assert len(tokenizer) == 1 + 256 + 3
    assert len(tokenizer.encode("a dog runs")) == 3
    for text in ("a zebra", "собака 狗 café"):
        assert tokenizer.decode(tokenizer.encode(text)) == text
    assert tokenizer.end not in tokenizer.encode("<|endoftext|>")


def test_another_architecture_or_too_many_frozen_layers_is_refused():
    with pytest.raises(InputError, match="not a GPT-2"):
        Subwords.pretrained(networks.sentence_encoder(), limited=True)
    with pytest.raises(InputError, match="has 2 layers"):
        make_variant("retrieval-guided/paper", frozen_layers=2)
