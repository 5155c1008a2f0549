"""A corpus: read, embedded, indexed and cached."""

from collections.abc import Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from components.datasets.table import Clip
from components.extractors.feature_set import Stream
from components.extractors.weights import pinned_stream
from components.locations import Location
from components.progress import progress
from components.retrieval.config import CorpusConfig
from components.retrieval.corpus import FORMAT_VERSION, Corpus
from components.retrieval.encoder import Chunk, SentenceEncoder
from components.retrieval.index import build_index
from components.retrieval.reading import read_corpus
from components.settings import digest
from infra.home import home
from workflows.pipeline import Pipeline

# Up to here, starting Ray and its workers would take longer than it saves.
MOST_SENTENCES_IN_PROCESS = 20_000
_SENTENCES_PER_CHUNK = 2048


def ensure_corpus(config: CorpusConfig, clips: Sequence[Clip]) -> Location:
    """clips: the whole dataset, whose held-out captions must stay out."""
    sentences = read_corpus(config, clips)
    network = pinned_stream(Stream(config.network), text=True)
    folder = home() / "corpora" / digest([*sentences, network.identity(), FORMAT_VERSION])
    if not Corpus.is_in(folder):
        Corpus(*sentences, network, build_index(_embedded(sentences.texts, network))).save(folder)
    return folder


def _embedded(sentences: list[str], network: Stream) -> NDArray[np.float32]:
    starts = range(0, len(sentences), _SENTENCES_PER_CHUNK)
    chunks = [Chunk(start, sentences[start : start + _SENTENCES_PER_CHUNK]) for start in starts]
    pipeline = Pipeline[Chunk]([partial(SentenceEncoder, network)])
    done = pipeline.run(chunks, len(sentences) > MOST_SENTENCES_IN_PROCESS)
    vectors = np.empty((0, 0), np.float32)
    with progress("Embedding the corpus", len(sentences), "sentences") as bar:
        for start, _, part in done:
            assert part is not None
            if not len(vectors):
                vectors = np.empty((len(sentences), part.shape[1]), np.float32)
            vectors[start : start + len(part)] = part
            bar.advance(len(part))
    return vectors
