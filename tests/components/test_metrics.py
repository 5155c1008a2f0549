import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge

from components.metrics.scorer import Scorer


def sentences(words, least):
    return st.lists(st.sampled_from(words), min_size=least, max_size=12).map(" ".join)


CLIP = st.tuples(sentences("abcdxy", 0), st.lists(sentences("abcde", 1), min_size=1, max_size=4))


@given(st.lists(CLIP, min_size=1, max_size=6))
@settings(max_examples=300)
def test_equal_to_pycocoevalcap(clips):
    ours = Scorer([references for _, references in clips]).score([text for text, _ in clips])
    truth = {number: references for number, (_, references) in enumerate(clips)}
    given = {number: [text] for number, (text, _) in enumerate(clips)}
    bleus, _ = Bleu(4).compute_score(truth, given, verbose=0)
    cider, cider_per_clip = Cider().compute_score(truth, given)
    rouge, _ = Rouge().compute_score(truth, given)
    expected = [100 * score for score in (*bleus, rouge, cider)]
    assert list(ours.scores.values()) == pytest.approx(expected, abs=1e-8)
    assert ours.cider_per_clip == pytest.approx(100 * cider_per_clip, abs=1e-8)


def test_scoring_leaves_the_references_as_they_were():
    scorer = Scorer([["a dog runs far"], ["a cat sleeps well"]])
    first = scorer.score(["a dog flies", "a cat"]).scores
    scorer.score(["other words here", "and more of them"])
    assert scorer.score(["a dog flies", "a cat"]).scores == first


def test_the_signature_follows_the_references_and_not_their_order():
    signature = Scorer([["a", "b"], ["c"]]).signature("test")
    assert "split:test|clips:2" in signature
    assert signature == Scorer([["c"], ["b", "a"]]).signature("test")
    assert signature != Scorer([["a"], ["b", "c"]]).signature("test")
