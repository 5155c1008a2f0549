import csv
import json
import random

import pytest

from components.text.tokens import detokenize, tokenize
from components.text.vocabulary import Vocabulary
from tests.coco import java_tokens, needs_java
from tests.helpers import DATA, needs_data

CASES = [
    ("A man's dog isn't here.", "a man 's dog is n't here"),
    ('"Hello," she said -- twice!', "hello she said twice"),
    ("a t-shirt costs $1,000.50 (or 5%)", "a t-shirt costs $ 1,000.50 -lrb- or 5 % -rrb-"),
    ("he cannot go, we’re gonna stay", "he can not go we 're gon na stay"),
    (
        "Mr. O'Neil of the U.S. plays r&b and/or AT&T",
        "mr. o'neil of the u.s. plays r & b and/or at&t",
    ),
    ("plan B. The end, no. 5, no. more", "plan b the end no. 5 no more"),
    ("wow!! cute..but the dogs' bowls", "wow !! cute but the dogs bowls"),
    ("Ein Mädchen läuft 😀", "ein mädchen läuft"),
    ("एक लड़की दौड़ रही है", "एक लड़की दौड़ रही है"),
    ("...", ""),
]
WORDS = (  # noqa: SIM905
    "a man The dog it I do is can cannot gonna TV café x 3 20 1.5 1,000 3d 10:30 1/2 Mr etc no U.S "
    "t-shirt o'clock and/or don't won't he's they're dogs' 90s"
).split()
JOINS = [" "] * 12 + [", ", ". ", ",", ".", "-", " - ", "--", "/", " & ", "'s ", "’s ", "! ", "? "]
JOINS += [" (", ") ", ' "', '" ', ": ", "; ", "... ", "% ", " $", " #", " [", "] "]


@pytest.mark.parametrize(("sentence", "words"), CASES)
def test_tokens(sentence, words):
    assert tokenize(sentence) == words.split()


def test_words_become_readable_text_with_the_same_tokens():
    sentence = "a man's dog (gonna run) isn't here, he cannot"
    assert detokenize(tokenize(sentence)) == sentence.replace(",", "")


@needs_java
def test_generated_sentences_tokenise_as_in_java():
    draw = random.Random(0)
    sentences = [sentence for sentence, _ in CASES] + [
        "so " + "".join(draw.choice(WORDS) + draw.choice(JOINS) for _ in range(6)) + " end"
        for _ in range(3000)
    ]
    pairs = zip(sentences, java_tokens(sentences), strict=True)
    wrong = [(text, words) for text, words in pairs if tokenize(text) != words]
    assert len(wrong) <= 0.01 * len(sentences), wrong[:5]


@needs_java
@needs_data
def test_published_captions_tokenise_as_in_java():
    sentences = [
        row["caption"]
        for path in (DATA / "msrvtt-annotations").iterdir()
        for row in json.loads(path.read_text())["sentences"]
    ]
    with (DATA / "annotation-forms/video_corpus_val_rows.csv").open(encoding="utf-8") as file:
        sentences += [row["Description"] for row in csv.DictReader(file)]
    assert len(sentences) > 204_000
    pairs = zip(sentences, java_tokens(sentences), strict=True)
    assert [text for text, words in pairs if tokenize(text) != words] == []


def test_rare_words_are_dropped_only_from_a_large_vocabulary():
    assert Vocabulary.unknown not in Vocabulary().extended(["one rare word"], 3).encode("rare")
    large = Vocabulary().extended([f"w{n} w{n} w{n}" for n in range(1100)] + ["rare"], 3)
    assert large.encode("rare") == [Vocabulary.unknown]
    assert large.decode(large.encode("w1099")) == "w1099"
