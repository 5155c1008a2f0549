"""python -m benchmarks.corpus CAPTION_FILE SENTENCE_COUNT...

From a text file to an index, with the libraries already imported.
"""

import os
import sys
import tempfile
from functools import partial
from pathlib import Path

import faiss
from sentence_transformers import SentenceTransformer

from benchmarks.timing import print_header, print_row, seconds
from components.retrieval.config import CorpusConfig
from components.retrieval.reading import read_corpus
from workflows.corpora import ensure_corpus


def plain_index(path: Path) -> None:
    network = SentenceTransformer(CorpusConfig.network)
    vectors = network.encode(path.read_text().splitlines(), normalize_embeddings=True)
    faiss.IndexFlatIP(vectors.shape[1]).add(vectors)


def main(source: str, *counts: str) -> None:
    sentences = read_corpus(CorpusConfig(source), ()).texts
    print_header()
    for count in map(int, counts):
        with tempfile.TemporaryDirectory() as home:
            os.environ["REELCAP_HOME"], path = home, Path(home) / "corpus.txt"
            path.write_text("\n".join(sentences[:count]))
            theirs = seconds(partial(plain_index, path))
            for cached in ("", ", again"):
                ours = seconds(partial(ensure_corpus, CorpusConfig(str(path)), ()))
                work = f"A corpus of {count:,} sentences{cached}"
                print_row(work, ours, "sentence-transformers and FAISS", theirs)


if __name__ == "__main__":
    main(*sys.argv[1:])
