"""Texts as unit vectors, by the text tower of an image network such as SigLIP or CLIP."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import normalize

from components.base.errors import InputError
from components.base.lazy import lazy_imports
from components.data.feature_set import Stream
from components.extractors.running import NetworkRunner, precision_for
from components.extractors.weights import load_transformers, network_folder
from components.hardware.devices import best_device
from components.io.files import read_json

with lazy_imports():
    from transformers import AutoTokenizer


MOST_CHARACTERS = 8000  # of a text; the rest is not read
_TEXTS_WORTH_PACKING = 24  # for fewer, putting the weights in 8 bits takes longer than it saves
_TEXTS_PER_BATCH = {"cpu": 16, "cuda": 1024}


def has_text_tower(stream: Stream) -> bool:
    if stream.kind != "image" or not stream.network:
        return False
    config: dict[str, Any] = read_json(network_folder(stream) / "config.json")
    return {"text_config", "vision_config"} <= config.keys()


class TextEncoder:
    def __init__(self, stream: Stream) -> None:
        folder, device = network_folder(stream, text=True), best_device()
        self._network = network = load_transformers(folder, "AutoModel")
        if not hasattr(network, "get_text_features"):
            raise InputError(f"{stream.network} has no text tower. Use --features siglip.")
        del network.vision_model
        network.to(device)
        self._tokenizer: Any = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        self._length = network.config.text_config.max_position_embeddings
        self._size = _TEXTS_PER_BATCH[device.type]
        self._exact, self._fast = (
            NetworkRunner(self._embed, device, precision)
            for precision in ("fp32", precision_for(stream, device))
        )
        self._texts_read = 0

    def __call__(self, texts: Sequence[str]) -> NDArray[np.float32]:
        """Returns (texts, width). A text too long for the tower is the mean of its parts."""
        parts = list(map(self._parts, texts))
        # SigLIP was trained on texts that are padded to its full length, and reads the last token.
        options = {"padding": "max_length", "max_length": self._length, "truncation": True}
        tokens = np.array(self._tokenizer([p for own in parts for p in own], **options).input_ids)
        batches = (tokens[at : at + self._size] for at in range(0, len(tokens), self._size))
        self._texts_read += len(tokens)
        run = self._fast if self._texts_read > _TEXTS_WORTH_PACKING else self._exact
        vectors = normalize(torch.cat([run([batch])[0] for batch in batches]))
        means = [own.mean(0) for own in vectors.split(list(map(len, parts)))]
        return normalize(torch.stack(means)).numpy()

    def _embed(self, tokens: Tensor) -> Tensor:
        vectors: Tensor = self._network.get_text_features(tokens).pooler_output
        return vectors

    def _parts(self, text: str) -> list[str]:
        text = text[:MOST_CHARACTERS].lower().encode(errors="replace").decode()
        count = math.ceil(len(self._tokenizer(text, verbose=False).input_ids) / self._length)
        words = text.split()
        size = math.ceil(len(words) / max(1, count)) or 1
        return [" ".join(words[at : at + size]) for at in range(0, len(words), size)] or [""]
