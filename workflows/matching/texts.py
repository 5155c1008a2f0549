"""Texts' vectors, each of which is computed once and kept in the home."""

import hashlib
from collections.abc import Sequence
from contextlib import closing
from functools import cache, partial

import numpy as np
import torch
from torch import Tensor

from components.base.digest import digest
from components.base.progress import progress
from components.data.feature_set import Features, Stream
from components.matching.text_encoder import TextEncoder
from infra.home import home
from infra.stores.feature_store import ClipKey, StreamStore, read_entries
from infra.stores.parts import PartWriter
from workflows.features.pipeline import Pipeline
from workflows.features.video_pipeline import most_videos_in_process

_ENCODER_VERSION = 1
_TEXTS_WORTH_A_VIDEO = 32

_Text = tuple[str, Features | None]  # with its vector, once it has one


class TextVectors:
    def __init__(self, stream: Stream) -> None:
        self._stream, self._encoder = stream, cache(partial(TextEncoder, stream))
        key = digest([stream.network, stream.revision, stream.precision, _ENCODER_VERSION])
        self._store = StreamStore(home() / "texts" / key)

    def unstored(self, texts: Sequence[str]) -> Tensor:
        """Returns (texts, width), and keeps nothing of them."""
        return torch.from_numpy(self._encoder()(texts))

    def stored(self, texts: Sequence[str]) -> Tensor:
        """Returns (texts, width). A text is kept only as a hash."""
        keys, index = {text: _key(text) for text in texts}, self._store.index()
        if missing := [text for text, key in keys.items() if key not in index]:
            self._compute(missing)
            index = self._store.index()
        entries = [index[keys[text]] for text in texts]
        vectors = np.empty((len(texts), entries[0].width), np.float32)
        for row, found in read_entries(entries):
            vectors[row] = found.values[0]
        return torch.from_numpy(vectors)

    def _compute(self, texts: Sequence[str]) -> None:
        on_ray = len(texts) > _TEXTS_WORTH_A_VIDEO * most_videos_in_process()
        encoder = partial(TextEncoder, self._stream) if on_ray else self._encoder
        pipeline = Pipeline[_Text]([lambda: partial(_embedded, encoder())], 32, 1024)
        with (
            closing(PartWriter(self._store.append_missing)) as writer,
            progress("Reading texts", len(texts), "texts") as bar,
        ):
            for text, vector in pipeline.run([(text, None) for text in texts], on_ray):
                assert vector
                writer.add(_key(text), vector, vector.values.nbytes)
                bar.advance()


def _embedded(encoder: TextEncoder, batch: list[_Text]) -> list[_Text]:
    vectors = encoder(texts := [text for text, _ in batch]).astype(np.float16)
    return [(text, Features(vector[None])) for text, vector in zip(texts, vectors, strict=True)]


def _key(text: str) -> ClipKey:
    return ClipKey(hashlib.sha256(text.encode(errors="replace")).hexdigest()[:32], "")
