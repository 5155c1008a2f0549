"""No caption is cut off or loops, and one that is whole stays as it was written."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from components.prompting.endings import has_run_on, styled_text, whole_text

WHOLE = (
    "a dog runs",
    "SHOT: A DOG RUNS.",
    "Dr. Lee waves the U.S. flag.  Then she leaves!",
    "First line.\n\nSecond line",
    "一只猫在睡觉。它很可爱。",
    "Ha ha ha, it costs 1,000,000,000,000,000,000 dollars.",
    "Yes. No. Yes.",
)


@pytest.mark.parametrize("text", WHOLE)
def test_a_whole_caption_is_left_as_it_is(text):
    assert whole_text(text, False) == text
    assert not has_run_on(text, False)


@pytest.mark.parametrize(
    ("answer", "is_cut_off", "expected"),
    [
        ("A dog runs. It jumps over a", True, "A dog runs."),
        ("A dog runs on a beach, while a man with a", True, "A dog runs on a beach."),
        ("A dog runs along with a", True, "A dog runs along."),
        ("A dog runs.", True, "A dog runs."),
        ("一只猫在睡觉。它很", True, "一只猫在睡觉。"),
        ("A man sits. The sky is blue. The sky is blue. The", True, "A man sits. The sky is blue."),
        ("A man holds a red cup, a red cup, a red cup, a red", False, "A man holds a red cup."),
        ("A dog is very very very very very", True, "A dog is very."),
    ],
)
def test_an_answer_ends_at_its_last_whole_sentence_before_any_loop(answer, is_cut_off, expected):
    assert whole_text(answer, is_cut_off) == expected


@pytest.mark.parametrize(
    ("answer", "one_sentence", "expected"),
    [
        ('"a dog runs"', True, "A dog runs."),
        ("Mr. Lee waves. He smiles.", True, "Mr. Lee waves."),
        ('A sign says "stop".', True, 'A sign says "stop".'),
        ("**A dog** runs.\n\n- It is brown.", False, "A dog runs. It is brown."),
    ],
)
def test_a_style_gives_one_plain_sentence_or_paragraph(answer, one_sentence, expected):
    assert styled_text(answer, False, one_sentence) == expected


@given(
    st.lists(st.sampled_from(["a", "Dog", "runs", "fast,", "home.", "猫。", "\n", '"'])),
    st.booleans(),
)
def test_any_answer_comes_out_ended_and_without_a_loop(words, is_cut_off):
    caption = styled_text(" ".join(words), is_cut_off, False)
    assert caption == "" or caption.rstrip('"').endswith((".", "。"))
    assert "runs runs runs runs runs" not in caption.lower()
