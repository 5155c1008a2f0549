"""METEOR's English tables: read once from pycocoevalcap's files, then mapped from a cache."""

import array
import functools
import gzip
import json
import zipfile
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import platformdirs
from filelock import FileLock
from numpy.typing import NDArray
from snowballstemmer.english_stemmer import EnglishStemmer

from components.base.errors import InputError
from components.base.progress import note
from components.io.files import write_json
from components.io.transfer import written_atomically
from components.metrics.coco_files import coco_file

_CACHE_VERSION = 2
_LEXICON = "lexicon.json"  # written last, so it marks a complete cache

Ids = NDArray[np.int32]


class Phrases(NamedTuple):
    """A trie of the paraphrase table's phrases. Node 0 is the empty phrase."""

    first_edge: Ids  # by node; its edges run up to the next node's first
    edge_word: Ids  # ascending within a node
    edge_child: Ids
    first_link: Ids  # by node
    link_node: Ids  # a paraphrase of the node, or a phrase that it is a paraphrase of
    link_row: Ids  # 2 × the table's row, plus 1 if the node is that row's source


class Tables(NamedTuple):
    function_words: frozenset[str]
    synsets: dict[str, str]  # WordNet's, as numbers with spaces between
    irregular: dict[str, list[str]]  # an inflected word's base forms
    phrase_words: NDArray[np.bytes_]  # sorted
    stems: NDArray[np.bytes_]  # of those words, since the stemmer is slow
    phrases: Phrases


@functools.cache
def load_tables() -> Tables:
    folder = platformdirs.user_cache_path("reelcap") / f"meteor-1.5-{_CACHE_VERSION}"
    if not (folder / _LEXICON).exists():
        try:
            _build_cache(folder)
        except OSError as error:
            raise InputError(
                f"METEOR's tables can't be cached in {folder}: {error.strerror}. "
                "Set XDG_CACHE_HOME to a folder with 200 MB free."
            ) from None
    words, stems, *arrays = (
        np.asarray(np.load(folder / f"{name}.npy", mmap_mode="r"))
        for name in ("words", "stems", *Phrases._fields)
    )
    function_words, synsets, irregular = json.loads((folder / _LEXICON).read_bytes())
    return Tables(frozenset(function_words), synsets, irregular, words, stems, Phrases(*arrays))


def stems_of(words: Iterable[bytes]) -> list[bytes]:
    stemmer = EnglishStemmer()
    return [stemmer.stemWord(word.decode()).encode() for word in words]


def _build_cache(folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with FileLock(folder / "lock"):
        if (folder / _LEXICON).exists():  # another process built it meanwhile
            return
        note(f"Preparing METEOR's tables, once, in {folder}")
        for name, values in _read_paraphrases().items():
            with written_atomically(folder / f"{name}.npy") as draft, draft.open("wb") as file:
                np.save(file, values)
        write_json(folder / _LEXICON, _read_lexicon())


def _read_lexicon() -> tuple[list[str], dict[str, str], dict[str, list[str]]]:
    with zipfile.ZipFile(coco_file("meteor/meteor-1.5.jar")) as jar:
        function_words, senses, exceptions = (
            jar.read(name).decode().splitlines()
            for name in (
                "function/english.words",
                "synonym/english.synsets",
                "synonym/english.exceptions",
            )
        )
    # Normalised text has no word with an underscore, which WordNet's compounds are written with.
    synsets = {w: ids for w, ids in zip(senses[::2], senses[1::2], strict=True) if "_" not in w}
    irregular: dict[str, list[str]] = {}
    for base, forms in zip(exceptions[::2], exceptions[1::2], strict=True):
        for form in forms.split():
            irregular.setdefault(form, []).append(base)
    return function_words, synsets, irregular


def _read_paraphrases() -> dict[str, NDArray[np.generic]]:
    nodes, word_ids = {b"": 0}, dict[bytes, int]()
    parents, last_words, sources, targets = (array.array("i") for _ in range(4))

    def node(phrase: bytes) -> int:
        if (known := nodes.get(phrase)) is not None:
            return known
        prefix, _, word = phrase.rpartition(b" ")
        parents.append(node(prefix))
        last_words.append(word_ids.setdefault(word, len(word_ids)))
        return nodes.setdefault(phrase, len(nodes))

    with gzip.open(coco_file("meteor/data/paraphrase-en.gz")) as lines:
        for _probability, source, target in zip(lines, lines, lines, strict=True):
            sources.append(node(source.rstrip()))
            targets.append(node(target.rstrip()))

    words, places = np.unique(np.array(list(word_ids)), return_inverse=True)
    edge_words = places[np.asarray(last_words)]
    edges = np.lexsort((edge_words, parents))
    # Entry 2r is row r seen from its target, and entry 2r + 1 from its source.
    ends = np.stack([targets, sources], axis=1)
    links = np.argsort(ends.ravel(), kind="stable")
    every_node = np.arange(len(nodes) + 1)
    phrases = (
        np.searchsorted(np.asarray(parents)[edges], every_node),
        edge_words[edges],
        edges + 1,
        np.searchsorted(ends.ravel()[links], every_node),
        ends.ravel()[links ^ 1],
        links,
    )
    named = zip(Phrases._fields, phrases, strict=True)
    trie = {name: values.astype(np.int32) for name, values in named}
    return {"words": words, "stems": np.array(stems_of(words.tolist())), **trie}
