import random

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.meteor.meteor import Meteor
from pycocoevalcap.rouge.rouge import Rouge

from components.base.errors import InputError
from components.metrics.diversity import caption_statistics, words_of
from components.metrics.measured import Measured, with_count
from components.metrics.significance import intervals, p_values
from components.text.tokens import tokenize
from reelcap import Scorer
from tests.coco import needs_java

# Chosen to match in every way: exactly, by stem, as synonyms, and as paraphrases.
PHRASES = (  # noqa: SIM905
    "a|a|the|is|are|of|on|man|men|guy|person|people|child|children|kid|car|cars|automobile|runs|"
    "running|ran|talks|talking about|speaks|is talking|discusses|a lot of|many|large|big|bigger|"
    "a group of|in front of|before|tv|television|shows|is shown|t-shirt|man's|isn't|u.s.|(red)|"
    "1,000|etc.|and/or|glasses|glass|leaves|café|better|good"
).split("|")


def sentences(words, least):
    return st.lists(st.sampled_from(words), min_size=least, max_size=12).map(" ".join)


def in_coco_form(captions, references):
    truth = {n: [" ".join(tokenize(text)) for text in clip] for n, clip in enumerate(references)}
    return truth, {n: [" ".join(tokenize(text))] for n, text in enumerate(captions)}


CLIP = st.tuples(sentences("abcdxy", 0), st.lists(sentences("abcde", 1), min_size=1, max_size=4))


@given(st.lists(CLIP, min_size=1, max_size=6))
@settings(max_examples=300)
def test_bleu_rouge_and_cider_equal_pycocoevalcaps(clips):
    captions, references = zip(*clips, strict=True)
    ours = Scorer(references).measure(captions, ("BLEU", "ROUGE-L", "CIDEr"))
    given = in_coco_form(captions, references)
    bleus, bleus_per_clip = Bleu(4).compute_score(*given, verbose=0)
    (rouge, rouges), (cider, ciders) = (m.compute_score(*given) for m in (Rouge(), Cider()))
    expected = (
        100 * np.array([*bleus, rouge, cider]),
        100 * np.array([*bleus_per_clip, rouges, ciders]),
    )
    np.testing.assert_allclose(list(ours.corpus().values()), expected[0], atol=1e-8)
    np.testing.assert_allclose(list(ours.per_clip().values()), expected[1], atol=1e-8)


@needs_java
def test_meteor_equals_the_jars_on_generated_captions():
    draw = random.Random(0)

    def sentence():
        length = draw.choice([0, 1, 2, 3, 5, 8, 8, 12, 20, 70])
        return " ".join(draw.choices(draw.sample(PHRASES, 12), k=length))

    references = [[sentence() or "a" for _ in range(draw.randint(1, 4))] for _ in range(1500)]
    captions = [sentence() if n % 20 else clip[-1] for n, clip in enumerate(references)]
    corpus, per_clip = Meteor().compute_score(*in_coco_form(captions, references))
    ours = Scorer(references).measure(captions, ["METEOR"])
    np.testing.assert_allclose(ours.per_clip()["METEOR"], 100 * np.array(per_clip), atol=1e-8)
    assert ours.corpus()["METEOR"] == pytest.approx(100 * corpus, abs=1e-8)


@pytest.mark.parametrize(
    ("caption", "reference", "expected"),
    [
        ("a dog runs", "a dog runs", 100),
        ("dogs", "dog", 0),  # the jar leaves a lone word unaligned if it matches in two ways
        ("doctor", "medico", 80),
        ("", "a dog", 0),
    ],
)
def test_meteor_by_hand(caption, reference, expected):
    assert Scorer([[reference]]).score([caption], ["METEOR"])["METEOR"] == pytest.approx(expected)


def test_scoring_leaves_the_references_as_they_were():
    scorer = Scorer([["a dog runs far"], ["a cat sleeps well"]])
    first = scorer.score(["a dog flies", "a cat"])
    scorer.score(["other words here", "and more of them"])
    assert scorer.score(["a dog flies", "a cat"]) == first


def test_misuse_is_refused():
    with pytest.raises(InputError, match=r"references\[0\]"):
        Scorer(["a dog", "a cat"])
    with pytest.raises(InputError, match="2 captions"):
        Scorer([["a dog"], ["a cat"]]).score(["a dog"])
    with pytest.raises(InputError, match="Did you mean 'CIDEr'"):
        Scorer([["a dog"]]).score(["a dog"], ["CIDER"])


def test_the_signature_follows_the_references_and_not_their_order():
    signature = Scorer([["a", "b"], ["c"]]).signature("test")
    assert "split:test|clips:2" in signature
    assert signature == Scorer([["c"], ["b", "a"]]).signature("test")
    assert signature != Scorer([["a"], ["b", "c"]]).signature("test")


def mean_of(values):
    return Measured({"CIDEr": with_count(np.asarray(values) / 100)})


def test_an_interval_has_the_width_that_theory_gives():
    values = np.random.default_rng(0).normal(50, 20, 400)
    low, high = intervals(mean_of(values))["CIDEr"]
    assert (low + high) / 2 == pytest.approx(values.mean(), abs=0.3)
    assert high - low == pytest.approx(2 * 1.96 * values.std() / 20, rel=0.1)


def test_pairing_finds_a_small_steady_gain():
    base = np.random.default_rng(0).normal(50, 20, 400)
    better = mean_of(base + np.random.default_rng(1).normal(0.5, 1, 400))
    assert 0.3 < intervals(better, mean_of(base))["CIDEr"][0] < 0.5
    assert p_values(better, mean_of(base))["CIDEr"] < 0.001


def test_p_values_are_those_of_counting_every_swap():
    assert p_values(mean_of([1, 2, 3]), mean_of([1, 2, 3]))["CIDEr"] == 1
    # Of the 16 ways to swap four clips that all gain, two give as large a gap.
    p = p_values(mean_of([5, 6, 7, 8]), mean_of([1, 1, 1, 1]))["CIDEr"]
    assert p == pytest.approx(2 / 16, abs=0.01)


def test_caption_statistics():
    assert caption_statistics(["A dog.", "a dog", "a cat runs off", ""], {words_of("a DOG")}) == {
        "mean_length": 2,
        "vocabulary": 5,
        "distinct_share": 0.75,
        "novel_share": 0.25,
        "empty": 1,
    }
