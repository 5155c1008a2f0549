import gzip

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from components.base.errors import InputError
from components.methods.stacked_lstm.config import StackedLSTMConfig
from components.text.word_vectors import read_word_vectors, word_vector_width
from tests.variants import make_variant

VECTORS = {"dog": [0.5, -1, 2], "café": [3, 4e-3, 5], "007": [0, 0, 7]}


def glove(vectors, end="\n", gap=" "):
    return "".join(gap.join(map(str, [word, *own])) + end for word, own in vectors.items()).encode()


def header(vectors):
    return f"{len(vectors)} {len(next(iter(vectors.values())))}\n".encode()


def binary(vectors, end=b"\n"):
    rows = (f"{word} ".encode() + np.array(v, "<f4").tobytes() + end for word, v in vectors.items())
    return header(vectors) + b"".join(rows)


FORMS = {
    "glove.txt": glove,
    "windows.txt": lambda vectors: b"\xef\xbb\xbf" + glove(vectors, "\r\n\r\n", "\t"),
    "word2vec.vec": lambda vectors: header(vectors) + glove(vectors, " \n"),
    "word2vec.bin": binary,
    "GoogleNews.BIN.gz": lambda vectors: gzip.compress(binary(vectors, b"")),
}


@given(
    st.sampled_from(list(FORMS)),
    st.dictionaries(
        st.text("abcé狗7-'", min_size=1, max_size=8),
        st.lists(st.floats(-9, 9, width=32), min_size=3, max_size=3),
        min_size=1,
    ),
)
def test_every_form_gives_back_what_was_saved(tmp_path_factory, name, vectors):
    path = tmp_path_factory.mktemp("vectors") / name
    path.write_bytes(FORMS[name](vectors))
    assert {word: v.tolist() for word, v in read_word_vectors(path).items()} == vectors
    assert word_vector_width(path) == 3


def test_lower_case_entries_win_and_words_with_spaces_are_passed_over(tmp_path):
    (tmp_path / "v.txt").write_text("Dog 1 1\nat name@domain.com 0 0\ndog 2 2\nParis 3 3\nat 4 4\n")
    found = read_word_vectors(tmp_path / "v.txt", {"dog", "paris", "at"})
    assert {word: vector[0] for word, vector in found.items()} == {"dog": 2, "paris": 3, "at": 4}


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("v.txt", b"a 1 2\nb 1\n", "line 2: expected a word and 2 numbers"),
        ("v.txt", b"a 1 2\nb 1,5 2\n", "line 2"),
        ("v.txt", b"a 1 nan\n", "line 1"),
        ("v.txt", b"3 2\na 1 2\n", "ends after 1 of its 3"),
        ("v.txt", b"x" * 2**19, "over 8192 numbers"),
        ("v.txt", binary(VECTORS), "binary named .bin"),
        ("v.bin", binary(VECTORS)[:-6], "ends at word 3 of 3"),
        ("v.bin", glove(VECTORS), "line 1"),
        ("v.bin", header(VECTORS) + glove({w: [0.123456] * 3 for w in VECTORS}), "is text"),
        ("v.txt.gz", gzip.compress(glove(VECTORS))[:-9], "cut short"),
    ],
    ids=lambda value: None if isinstance(value, str) else "",
)
def test_a_bad_file_names_the_place(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_word_vectors(tmp_path / name)


def test_a_model_starts_from_the_files_vectors_and_takes_their_width(tmp_path):
    (tmp_path / "v.txt").write_bytes(glove(VECTORS))
    config = StackedLSTMConfig(tie_words=True, word_vectors=str(tmp_path / "v.txt")).resolved()
    assert (config.word_width, config.tie_words) == (3, False)
    for method in ("stacked-lstm", "semantic-guidance", "bottleneck-fusion", "multi-attention"):
        model = make_variant(f"{method}/paper", word_vectors=config.word_vectors, word_width=3)
        assert model.word_table[model.tokenizer.encode("dog")].tolist() == [VECTORS["dog"]]
