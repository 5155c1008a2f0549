"""Sentences to unit vectors, by a sentence-transformers network."""

from collections.abc import Sequence
from contextlib import nullcontext
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray

from components.base.lazy import lazy_imports
from components.data.feature_set import Stream
from components.extractors.weights import WEIGHTS_ONLY, load_transformers, network_folder
from components.hardware.devices import best_device, full_precision, gains_from_int8

with lazy_imports():
    from sentence_transformers import SentenceTransformer

    from components.int8.inference import Int8Inference


# Measured to stay within cosine 0.995 of fp32, by `python -m benchmarks corpus`.
INT8_NETWORKS = ("sentence-transformers/all-MiniLM-L6-v2",)
_SENTENCES_PER_BATCH = {"cpu": 64, "cuda": 1024}


class Chunk(NamedTuple):
    """Part of a corpus, on its way through a pool of encoders."""

    start: int
    sentences: Sequence[str]
    vectors: NDArray[np.float32] | None = None


class SentenceEncoder:
    def __init__(self, network: Stream) -> None:
        folder, self._device = network_folder(network, text=True), best_device()
        self._name = network.network
        # Loading builds layers at random first, which must not use up a training step's draws.
        with torch.random.fork_rng([]), torch.inference_mode(False):
            load_transformers(folder, "AutoModel", ("pooler.", "decoder."))  # refuses gaps
            self._network = SentenceTransformer(
                str(folder),
                device=str(self._device),
                local_files_only=True,
                model_kwargs=dict(WEIGHTS_ONLY),
            )

    def embed(self, sentences: Sequence[str]) -> NDArray[np.float32]:
        """Returns unit vectors, (sentences, width)."""
        with full_precision(self._device):
            vectors = self._network.encode(
                list(sentences),
                batch_size=_SENTENCES_PER_BATCH[self._device.type],
                normalize_embeddings=True,
                show_progress_bar=False,
            )
        return np.asarray(vectors, np.float32)

    def __call__(self, chunks: list[Chunk]) -> list[Chunk]:
        with self._corpus_precision:
            return [Chunk(start, (), self.embed(sentences)) for start, sentences, _ in chunks]

    @cached_property
    def _corpus_precision(self) -> Any:
        """Queries are too few to gain from 8 bits."""
        if not (self._name in INT8_NETWORKS and gains_from_int8(self._device)):
            return nullcontext()
        return Int8Inference()
