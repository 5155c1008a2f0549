"""Neighbours, sampling, expected CIDEr, and the two options that every recipe has."""

from collections import Counter
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from components.data.feature_set import Features
from components.data.loaded_clips import FeatureMemory, LoadedClips, StreamTable
from components.decoding.neighbours import Neighbours, _kernel
from components.decoding.search import draw_captions, greedy_search
from components.metrics.cider import Cider
from components.metrics.expected_cider import ExpectedCider
from components.metrics.ngrams import References
from components.metrics.scorer import Scorer
from components.models.captioning import generate_captions
from components.text.vocabulary import Vocabulary
from components.training.loop import Trainer
from components.training.self_critical import SelfCritical
from reelcap.testing import (
    CLIPS,
    CPU,
    QUICK,
    SENTENCES,
    STREAMS,
    first_logits,
    make_clips,
    whole_batch,
)
from tests.variants import VARIANTS, make_variant

EACH_METHOD = [name for name in VARIANTS if name.endswith("small")]
WORDS = st.lists(st.sampled_from("abcdefg"), min_size=1, max_size=5, unique=True)
CORPUS = st.lists(st.lists(WORDS, min_size=1, max_size=3), min_size=2, max_size=5)


@given(CORPUS, st.lists(st.tuples(WORDS, st.integers(0, 9)), min_size=1))
def test_cider_of_any_clips_candidates_is_that_of_one_for_each_clip(by_clip, candidates):
    cider, sentences = Cider(references := References(by_clip)), [own for own, _ in candidates]
    clips = np.array([clip % len(by_clip) for _, clip in candidates])
    expected = [
        cider.per_clip(references.match([own] * len(by_clip)))[clip]
        for own, clip in zip(sentences, clips, strict=True)
    ]
    assert cider.per_clip(references.match(sentences, clips)) == pytest.approx(expected)


@given(CORPUS, WORDS)
def test_expected_cider_is_the_weighted_mean_of_real_cider(by_clip, sentence):
    references, weights = References(by_clip), np.linspace(-0.2, 1, len(by_clip))
    each = Cider(references).per_clip(references.match([sentence] * len(by_clip)))
    [expected] = ExpectedCider.from_captions(by_clip).against_clips([sentence], weights)
    # Only the length penalty is averaged apart, and these lengths differ by 4 at most.
    assert expected == pytest.approx(weights @ each, abs=0.2 * np.abs(weights) @ each + 1e-9)


def test_a_draw_gets_no_vote_from_itself():
    cider = ExpectedCider.from_captions([[own.split()] for own in SENTENCES])
    drawn = [own.split() for own in ("a dog runs", "a dog sleeps", "rain falls")]
    runs, sleeps, alone = cider.against_each_other(drawn, np.array([3, 1, 1]))
    assert runs > sleeps > alone == pytest.approx(0)
    assert cider.novelties(drawn).tolist() == [0, 2, 0]


def test_a_word_that_never_ends_a_caption_dangles():
    cider = ExpectedCider.from_captions([[f"a man cooks with a pan{n}".split()] for n in range(40)])
    assert [cider.dangles(own.split()) for own in ("cooks with a", "a pan3", "zebra")] == [1, 0, 0]


def test_leaving_a_clip_out_equals_the_regression_without_it():
    clips = make_clips(widths=STREAMS)
    kept = Neighbours.from_clips(clips, 99, Vocabulary())
    kernel = _kernel(kept.keys @ kept.keys.T)
    for by_id in (False, True):
        weights = kept.weights(clips.batch(range(len(clips))), by_id)
        for row in range(len(clips)):
            rest = [other for other in range(len(clips)) if other != row]
            own = torch.linalg.solve(kernel[rest][:, rest] + 0.1 * torch.eye(5), kernel[row, rest])
            torch.testing.assert_close(
                weights[row, rest], own + (1 - own.sum()) / 5, atol=1e-5, rtol=0
            )
        assert not weights.diagonal().any()


@pytest.mark.parametrize("training", [True, False])
def test_the_flagship_never_sees_a_clips_own_captions(training, monkeypatch):
    monkeypatch.setattr("components.decoding.neighbours.LEAST_CLIPS", 1)
    clips = make_clips([("zebra",), *((own,) for own in SENTENCES)], (("image", 2),))
    model = make_variant("flagship/small", clips).train(training)
    zebra = model._predicted_words(clips.batch(range(7)))[1][:, model.tokenizer.encode("zebra")[0]]
    assert zebra[0] == pytest.approx(zebra.min().item()) and zebra.max() > 0


@torch.inference_mode()
def test_draws_follow_the_model():
    model, batch = make_variant("stacked-lstm/paper").eval(), CLIPS.batch([0, 3])
    chances = torch.from_numpy(np.random.default_rng(0).random((2, 4000, 3)))
    drawn = draw_captions(model, model.encode(batch), chances, 0.3)
    logits = first_logits(model, batch)
    logits[:, [*model.tokenizer.never_generated, model.tokenizer.end]] = -torch.inf
    for rows, expected in zip(drawn, (logits / 0.3).softmax(1), strict=True):
        firsts = Counter(row[0] for row in rows)
        shares = [firsts[word] / len(rows) for word in range(len(expected))]
        assert shares == pytest.approx(expected.tolist(), abs=0.02)
    coldest = draw_captions(model, model.encode(batch), chances[:, :2], 1e-5)
    greedy = greedy_search(model, model.encode(batch), 2, type(model.greedy())(max_words=3))
    assert coldest == [[own, own] for own in greedy]
    alone = draw_captions(model, model.encode(CLIPS.batch([3])), chances[1:, 7:8], 0.3)
    assert alone == [[drawn[1][7]]]


@pytest.mark.parametrize("name", EACH_METHOD)
def test_every_method_takes_consensus_and_self_critical_training(name):
    config = replace(QUICK, epochs=200, learning_rate=0.01, self_critical_epochs=2)
    trained = Trainer(make_variant(name, neighbours=9), CLIPS, None, config, seed=0).run().model
    decode = type(trained.greedy())(samples=16, neighbour_share=0)
    assert tuple(generate_captions(trained, CLIPS, decode)) == SENTENCES
    trained.neighbours = trained.neighbours if "flagship" in name else None  # as in an older model
    assert tuple(generate_captions(trained, CLIPS, decode)) == SENTENCES


def test_the_neighbours_vote_outweighs_the_samples():
    """The model is trained to say either caption of any clip, so only the neighbours can tell."""
    random, said = np.random.default_rng(0), ("a dog runs", "rain falls hard")

    def clips(references):
        values = [np.float32(random.normal([[n % 2, 1 - n % 2]], 0.1)) for n in range(8)]
        table = StreamTable.from_features(list(map(Features, values)), FeatureMemory(CPU))
        return LoadedClips(list("abcdefgh"), {"image": table}, references)

    either = clips([said] * 8)
    config = replace(QUICK, epochs=30, learning_rate=0.01)
    model = Trainer(make_variant("stacked-lstm/paper", either), either, None, config, 0).run().model
    model.neighbours = Neighbours.from_clips(
        clips([(own,) for own in said * 4]), 99, model.tokenizer
    )
    assert tuple(generate_captions(model, clips(()), type(model.greedy())(samples=64))) == said * 4


def test_self_critical_training_raises_the_reward_and_punishes_a_dangling_end():
    def reward(epochs):
        config = replace(QUICK, epochs=8, learning_rate=0.01, average_share=0)
        config = replace(config, self_critical_epochs=epochs, self_critical_rate_scale=1)
        model = Trainer(make_variant("stacked-lstm/paper"), CLIPS, None, config, 0).run().model
        captions = list(generate_captions(model, CLIPS, model.greedy()))
        return Scorer(CLIPS.references).score(captions, ["CIDEr"])["CIDEr"], model

    (before, model), (after, _) = reward(0), reward(150)
    assert after > 2 * before
    batch = replace(whole_batch(model), clip_ids=["clip1"])
    drawn = [model.tokenizer.encode(own) for own in ("sleeps on the", "the warm floor")]
    dangling, ended = SelfCritical(model, CLIPS).rewards(batch, drawn)
    assert ended > 1.5 * dangling


@given(CORPUS, WORDS)
def test_forgetting_rare_phrases_keeps_the_votes_for_the_others(by_clip, sentence):
    whole, common = (ExpectedCider.from_captions(by_clip, least) for least in (1, 2))
    weights = np.linspace(0.1, 1, len(by_clip))
    shared = [
        (phrase, vote)
        for phrase, vote in whole.favoured_phrases(weights, 99)
        if sum(any("".join(phrase) in "".join(own) for own in clip) for clip in by_clip) > 1
    ]
    assert sorted(common.favoured_phrases(weights, 99)) == sorted(shared)
    assert common.words == [
        w for w in whole.words if sum(any(w in s for s in c) for c in by_clip) > 1
    ]
    assert (
        common.against_clips([sentence], weights) <= whole.against_clips([sentence], weights) + 1e-9
    )
