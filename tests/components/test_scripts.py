"""Text in other scripts than Latin."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from components.metrics.scorer import Scorer
from components.models.captioning import generate_captions
from components.text.tokens import detokenize, tokenize, treebank_words
from components.text.vocabulary import SpacedVocabulary
from components.training.loop import Trainer
from reelcap.testing import QUICK, make_clips
from tests.helpers import make_model

LANGUAGES = [
    ("。", ["一个男人正在厨房里做饭", "狗在海滩上奔跑"], ["汽车爆炸了", "下雨了"]),
    ("।", ["आदमी खाना बना रहा", "कुत्ता दौड़ता"], ["बारिश आई", "कार रुकी"]),
    ("؟", ["رجل يطبخ، هنا", "كلب يركض"], ["سيارة تنفجر،", "مطر غزير"]),
    ("！", ["猫がソファーで寝ている", "男性が料理をする"], ["車、爆発", "雨"]),
]


@pytest.mark.parametrize(("stop", "right", "wrong"), LANGUAGES)
def test_punctuation_earns_nothing(stop, right, wrong):
    scorer = Scorer([[text + stop] for text in right])
    assert set(map(round, scorer.score([text + stop for text in wrong]).values())) == {0}
    assert scorer.score(right) == scorer.score([text + stop for text in right])
    assert scorer.score(right)["BLEU-1"] == pytest.approx(100)
    assert scorer.signature("test").startswith("tok:ptb-1+char-1|")


def test_unspaced_text_goes_by_character_with_its_marks():
    assert tokenize("一只 猫在看TV，２次") == [*"一只猫在看", "tv", "2", "次"]
    assert tokenize("แมวกินน้ำ") == ["แ", "ม", "ว", "กิ", "น", "น้", "ำ"]
    assert tokenize("고양이가 잔다.") == ["고양이가", "잔다"]
    assert SpacedVocabulary(["一只", "猫"]).decode([0, 1]) == "一只 猫"


@given(st.text("abcé'’.,-—“”…•。， 12", max_size=30))
def test_latin_text_is_left_exactly_as_it_is(text):
    assert tokenize(text) == treebank_words(text)


@given(st.lists(st.sampled_from([*"猫犬がーกa1。， ", "กิ"]), max_size=20).map("".join))
def test_written_text_has_the_same_tokens(text):
    tokens = tokenize(f"猫 {text}")
    assert tokenize(detokenize(tokens)) == tokens


def test_a_model_learns_captions_of_more_characters_than_the_limit_in_words():
    long = "".join(map(chr, range(0x4E00, 0x4E46)))
    clips = make_clips([(f"{long}。",), ("狗在奔跑。",)])
    config = replace(QUICK, epochs=200, learning_rate=0.02)
    model = Trainer(make_model(clips), clips, None, config, 0).run().model
    assert list(generate_captions(model, clips, model.greedy())) == [long, "狗在奔跑"]
