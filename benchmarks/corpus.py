"""From a text file to an index, with the libraries already imported."""

from functools import partial
from pathlib import Path

import faiss
import numpy as np
from sentence_transformers import SentenceTransformer

from benchmarks.samples import Samples
from benchmarks.timing import new_home, print_header, print_row, seconds
from components.methods.retrieval_guided.config import CorpusConfig
from components.methods.retrieval_guided.corpus import Corpus
from components.methods.retrieval_guided.corpus_making import ensure_corpus
from components.methods.retrieval_guided.corpus_reading import read_corpus
from workflows.features.assets import HomeWorkshop


def plain_index(path: Path, found: list[np.ndarray]) -> None:
    network = SentenceTransformer(CorpusConfig.network)
    vectors = network.encode(path.read_text().splitlines(), normalize_embeddings=True)
    faiss.IndexFlatIP(vectors.shape[1]).add(vectors)
    found.append(vectors)


def main(samples: Samples) -> None:
    source = samples.annotations / "train_val_videodatainfo.json"
    sentences = read_corpus(CorpusConfig(str(source)), ()).texts
    SentenceTransformer(CorpusConfig.network).encode(sentences[:64])  # so that neither warms up
    with new_home() as home:  # nor compiles
        (path := home / "corpus.txt").write_text("\n".join(sentences[:64]))
        ensure_corpus(CorpusConfig(str(path)), (), HomeWorkshop())
    print_header()
    for count in (1000, 10_000):
        with new_home() as home:
            (path := home / "corpus.txt").write_text("\n".join(sentences[:count]))
            theirs = seconds(partial(plain_index, path, exact := []))
            for cached in ("", ", again"):
                ours = seconds(partial(ensure_corpus, CorpusConfig(str(path)), (), HomeWorkshop()))
                work = f"A corpus of {count:,} sentences{cached}"
                print_row(work, ours, "sentence-transformers and FAISS", theirs)
            index = Corpus.load(ensure_corpus(CorpusConfig(str(path)), (), HomeWorkshop())).index
    alike = (index.reconstruct_n() * exact[0]).sum(1)
    print(f"\nCosine with the peer's vectors: mean {alike.mean():.4f}, least {alike.min():.4f}.")
