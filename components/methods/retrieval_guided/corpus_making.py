"""A corpus: read, embedded, indexed and cached."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from components.base.lazy import lazy_imports
from components.base.progress import progress
from components.data.clips import Clip
from components.data.feature_set import Stream
from components.extractors.weights import pinned_stream
from components.io.locations import Location
from components.methods.retrieval_guided.config import CorpusConfig
from components.models.assets import AssetMaker, Workshop

with lazy_imports():
    from components.methods.retrieval_guided.corpus import Corpus
    from components.methods.retrieval_guided.corpus_index import build_index
    from components.methods.retrieval_guided.corpus_reading import read_corpus
    from components.methods.retrieval_guided.sentence_encoder import Chunk, SentenceEncoder


# Up to here, starting Ray and its workers would take longer than it saves.
MOST_SENTENCES_IN_PROCESS = 20_000
_SENTENCES_PER_CHUNK = 2048


class CorpusMaker(AssetMaker):
    name, fields = "corpus", ("model.corpus", "decode.corpus")

    def for_training(self, config: Any, clips: Sequence[Clip], workshop: Workshop) -> Location:
        return ensure_corpus(config.corpus, clips, workshop)

    def for_captioning(
        self, config: Any, decode: Any, clips: Sequence[Clip], workshop: Workshop
    ) -> Location | None:
        if not decode.corpus:
            return None
        return ensure_corpus(replace(config.corpus, files=decode.corpus), clips, workshop)

    def load(self, folder: Location) -> "Corpus":
        return Corpus.load(folder)


def ensure_corpus(config: CorpusConfig, clips: Sequence[Clip], workshop: Workshop) -> Location:
    """The clips are the whole dataset's, since its held-out captions must stay out."""
    sentences = read_corpus(config, clips)
    network = pinned_stream(Stream(config.network), text=True)
    folder = workshop.folder("corpora", Corpus.key(sentences, network))
    if not Corpus.is_in(folder):
        index = build_index(_embedded(sentences.texts, network, workshop))
        Corpus(*sentences, network, index).save(folder)
    return folder


def _embedded(sentences: list[str], network: Stream, workshop: Workshop) -> NDArray[np.float32]:
    starts = range(0, len(sentences), _SENTENCES_PER_CHUNK)
    chunks = [Chunk(start, sentences[start : start + _SENTENCES_PER_CHUNK]) for start in starts]
    on_ray = len(sentences) > MOST_SENTENCES_IN_PROCESS
    done = workshop.run(partial(SentenceEncoder, network), chunks, on_ray)
    vectors = np.empty((0, 0), np.float32)
    with progress("Embedding the corpus", len(sentences), "sentences") as bar:
        for start, _, part in done:
            assert part is not None
            if not len(vectors):
                vectors = np.empty((len(sentences), part.shape[1]), np.float32)
            vectors[start : start + len(part)] = part
            bar.advance(len(part))
    return vectors
