import json
import textwrap

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from components.base.errors import InputError
from components.data.clips import Clip
from components.methods.retrieval_guided import corpus_index as index
from components.methods.retrieval_guided import corpus_reading as reading
from components.methods.retrieval_guided.config import CorpusConfig
from components.methods.retrieval_guided.corpus import Corpus
from components.methods.retrieval_guided.corpus_reading import read_corpus
from reelcap.testing import CLIPS, SENTENCES
from tests.variants import with_corpus

DATASET = [
    Clip("a", None, "train", ("A dog runs.", "a man sings")),
    Clip("b", None, "train", ("a man sings", "rain falls")),
    Clip("c", None, "val", ("a cat sleeps",)),
    Clip("d", None, "test", ("Two people dance!", "rain falls")),
]
PROSE = [
    "Dr. Smith walked her dog along the river on a cold morning in March.",
    "It cost 3.50 dollars to cross.",
    "Was the ferry late?",
    "Nobody in London could say how long the people on the quay had been waiting.",
]


def read(folder, name, text, clips=(), **options):
    (folder / name).write_bytes(text.encode())
    return read_corpus(CorpusConfig(str(folder / name), **options), clips)


def test_by_default_it_is_the_training_captions_each_once():
    texts, owners = read_corpus(CorpusConfig(), DATASET)
    assert (texts, owners) == (
        ["a dog runs", "a man sings", "rain falls"],
        {"a": [0, 1], "b": [1, 2]},
    )


def test_held_out_captions_stay_out_of_any_file_and_own_ones_are_recognised(tmp_path):
    text = "A cat sleeps.\ntwo people dance\nsnow melts\nA DOG RUNS\n"
    assert read(tmp_path, "all.txt", text, DATASET) == (["snow melts", "a dog runs"], {"a": [1]})
    with pytest.raises(InputError, match=r"test\.txt holds no sentence"):
        read(tmp_path, "test.txt", "two people dance\n", DATASET)


@given(st.integers(60, 200), st.sampled_from(["\n", "\r\n"]), st.booleans())
def test_prose_is_split_the_same_however_it_is_wrapped(tmp_path_factory, width, end, bom):
    text = "The Ferry\n" + textwrap.fill(" ".join(PROSE), width) + "\n"
    found = read(
        tmp_path_factory.mktemp("prose"), "a.txt", "\ufeff" * bom + text.replace("\n", end)
    )
    assert found.texts == ["the ferry", *map(reading.normalise, PROSE)]


def test_one_sentence_a_line_needs_no_full_stops(tmp_path):
    lines = [*SENTENCES, "mr. bean is talking to a woman in a large office building", "he leaves"]
    assert read(tmp_path, "a.txt", "\n".join(lines)).texts == lines
    assert read(tmp_path, "b.txt", "Rain falls. Snow melts.", form="lines").texts == [
        "rain falls snow melts"
    ]


def test_browns_files_are_read_without_their_tags_or_their_index(tmp_path):
    files = {
        "ca01": "\n\tThe/at ferry/nn-tl cost/vbd 1/2/cd dollar/nn ./.\n\n\n``/`` Snow/nn melts/vbz",
        "README": "A corpus of tagged texts",
        "cats.txt": "ca01 news",
        ".git/refs/heads/main": "0123abcd",
    }
    (tmp_path / ".git/refs/heads").mkdir(parents=True)
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    expected = map(reading.normalise, ["The ferry cost 1/2 dollar.", "Snow melts"])
    assert read_corpus(CorpusConfig(str(tmp_path)), ()).texts == list(expected)


@pytest.mark.parametrize("as_json", [False, True])
def test_wikiextractors_files_are_read_without_their_markup(tmp_path, as_json):
    text = f"{' '.join(PROSE[:2])}\n{' '.join(PROSE[2:])}\nSalt &amp; pepper"
    article = f'<doc id="1" url="?curid=1" title="Ferry">\nFerry\n\n{text}\n\n</doc>\n'
    if as_json:
        article = json.dumps({"id": "1", "title": "Ferry", "text": text}) + "\n"
    (tmp_path / "AA").mkdir()
    (tmp_path / "AA/wiki_00").write_text(2 * article)
    expected = list(map(reading.normalise, [*PROSE, "Salt & pepper"]))
    assert read_corpus(CorpusConfig(str(tmp_path)), ()).texts == expected
    if as_json:
        with pytest.raises(InputError, match="wiki_01, line 2"):
            read(tmp_path, "wiki_01", article + article[:30])


def test_a_large_corpus_adds_few_words_and_the_training_captions_count_once():
    corpus = Corpus([f"line {n}" for n in range(100_000)], {"a": [0]}, None, None)
    assert 5000 < len(corpus.wording()) < 10_000 and "line 0" not in corpus.wording()


def test_caption_files_give_only_their_training_rows(tmp_path):
    splits = [{"video_id": name, "split": name} for name in ("train", "validate", "test")]
    sentences = [{"video_id": row["split"], "caption": f"json {row['split']}"} for row in splits]
    (tmp_path / "a.json").write_text(json.dumps({"videos": splits, "sentences": sentences}))
    (tmp_path / "b.csv").write_text("Caption;Split\ncsv one;train\ncsv two;dev\n")
    (tmp_path / "c.csv").write_text("caption\nno split\n")
    (tmp_path / "sents_train.txt").write_text("vid1\tmsvd one\n")
    (tmp_path / "sents_test.txt").write_text("vid2\tmsvd two\n")
    found = read_corpus(CorpusConfig(str(tmp_path)), ()).texts
    assert found == ["json train", "csv one", "no split", "msvd one"]


def test_a_corpus_over_the_limit_or_missing_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(reading, "MOST_SENTENCES", 3)
    with pytest.raises(InputError, match=r"a\.txt takes the corpus over its limit"):
        read(tmp_path, "a.txt", "\n".join(SENTENCES))
    with pytest.raises(InputError, match=r"none\.txt: No such file"):
        read_corpus(CorpusConfig(str(tmp_path / "none.txt")), ())


def test_the_nearest_sentence_comes_first_unless_it_is_the_clips_own():
    corpus = with_corpus(CLIPS).assets
    stranger, owner, raw = corpus.nearest([SENTENCES[1]] * 3, ["new", "clip1", "/a/clip1.mp4"], 3)
    assert stranger[0] == (SENTENCES[1], pytest.approx(1, abs=1e-5))
    assert owner[:2] == raw[:2] == stranger[1:]


def test_a_large_corpus_gets_an_approximate_index_that_finds_nearly_the_same(tmp_path, monkeypatch):
    random = np.random.default_rng(0)
    vectors = random.normal(size=(200, 32))[random.integers(200, size=20_000)]
    vectors = (vectors + 0.7 * random.normal(size=vectors.shape)).astype(np.float32)
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    exact = index.build_index(vectors).search(vectors[:200], 5)[1]
    assert np.array_equal(exact, np.argsort(-vectors[:200] @ vectors.T)[:, :5])

    monkeypatch.setattr(index, "MOST_EXACT", 10_000)
    network = with_corpus(CLIPS).assets.network
    Corpus([""] * len(vectors), {}, network, index.build_index(vectors)).save(tmp_path)
    loaded = Corpus.load(tmp_path).index
    found = loaded.search(vectors[:200], 5)[1]
    assert 1 < loaded.nprobe < loaded.nlist
    assert np.mean([len(set(a) & set(b)) for a, b in zip(exact, found, strict=True)]) > 4.7

    (tmp_path / "corpus.faiss").write_bytes(b"cut")
    with pytest.raises(InputError, match=r"corpus\.faiss is missing, damaged"):
        Corpus.load(tmp_path)
