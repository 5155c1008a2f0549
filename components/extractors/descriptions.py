"""Keyframes described by an image-to-text network, each description as its mean word vector."""

from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from components.data.feature_set import Stream
from components.extractors.generating import Generator
from components.extractors.pictures import shrunk
from components.media.rendering import Picture
from components.text.tokens import tokenize
from components.text.word_vectors import read_word_vectors, word_vector_width

_PROMPT = "Describe this image in one short sentence."
_MOST_TOKENS = 24
_LONGEST_SIDE = 1024
_MOST_WORDS = 200_000  # such files start with their commonest words


def preprocess_for_describing(picture: Picture) -> Tensor:
    """The rest is left to the network's processor, which takes picture and prompt together."""
    return torch.from_numpy(shrunk(picture, _LONGEST_SIDE))


class Describer:
    def __init__(self, stream: Stream, folder: Path, device: torch.device) -> None:
        self._generator, self._prompt = Generator(folder, device), stream.prompt or _PROMPT
        self._vectors = None
        if stream.word_vectors:
            self._width = word_vector_width(Path(stream.word_vectors))
            self._vectors = read_word_vectors(Path(stream.word_vectors), most=_MOST_WORDS)

    def __call__(self, pictures: Tensor) -> Tensor:
        """Turns pictures (pictures, height, width, 3) into vectors (pictures, width)."""
        return torch.stack([self._mean_vector(text) for text in self.describe(pictures)])

    def describe(self, pictures: Tensor) -> list[str]:
        groups = [[Image.fromarray(picture)] for picture in pictures.cpu().numpy()]
        generator = self._generator
        inputs = generator.inputs(groups, self._prompt)
        written = generator.network.generate(**inputs, max_new_tokens=_MOST_TOKENS, do_sample=False)
        return generator.texts(written[:, generator.answer_start(inputs) :])

    def _mean_vector(self, text: str) -> Tensor:
        if self._vectors is not None:
            known = [self._vectors[word] for word in tokenize(text) if word in self._vectors]
            return torch.from_numpy(np.mean(known, 0)) if known else torch.zeros(self._width)
        table = self._generator.network.get_decoder().get_input_embeddings().weight
        tokens = self._generator.tokenizer.encode(text, add_special_tokens=False)
        mean: Tensor = table[tokens].sum(0).cpu() / max(1, len(tokens))
        return mean
