import pytest

from components.text.tokens import detokenize, tokenize
from components.text.vocabulary import Vocabulary


@pytest.mark.parametrize(
    ("sentence", "words"),
    [
        ("A man's dog isn't here.", "a man 's dog is n't here"),
        ('"Hello," she said -- twice!', "hello she said twice"),
        ("a t-shirt costs 1,000.50", "a t-shirt costs 1,000.50"),
        ("Ein Mädchen läuft", "ein mädchen läuft"),
        ("एक लड़की दौड़ रही है", "एक लड़की दौड़ रही है"),
    ],
)
def test_tokens(sentence, words):
    assert tokenize(sentence) == words.split()
    assert tokenize(detokenize(words.split())) == words.split()


def test_rare_words_are_dropped_only_from_a_large_vocabulary():
    assert Vocabulary.unknown not in Vocabulary().extended(["one rare word"], 3).encode("rare")
    large = Vocabulary().extended([f"w{n} w{n} w{n}" for n in range(1100)] + ["rare"], 3)
    assert large.encode("rare") == [Vocabulary.unknown]
    assert large.decode(large.encode("w1099")) == "w1099"
