"""Keyframes described by an image-to-text network, each description as its mean word vector."""

from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from components.base.lazy import lazy_imports
from components.data.feature_set import Stream
from components.extractors.pictures import shrunk
from components.extractors.weights import load_transformers
from components.media.rendering import Picture
from components.text.tokens import tokenize
from components.text.word_vectors import read_word_vectors, word_vector_width

with lazy_imports():
    from transformers import AutoImageProcessor, AutoProcessor, AutoTokenizer


_PROMPT = "Describe this image in one short sentence."
_MOST_TOKENS = 24
_LONGEST_SIDE = 1024
_MOST_WORDS = 200_000  # such files start with their commonest words


def preprocess_for_describing(picture: Picture) -> Tensor:
    """The rest is left to the network's processor, which takes picture and prompt together."""
    return torch.from_numpy(shrunk(picture, _LONGEST_SIDE))


class Describer:
    def __init__(self, stream: Stream, folder: Path, device: torch.device) -> None:
        self._network = load_transformers(folder, "AutoModelForImageTextToText").to(device)
        self._tokenizer: Any = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        self._processor: Any = AutoProcessor.from_pretrained(folder, trust_remote_code=False)
        self._prompt = None
        if getattr(self._processor, "chat_template", None):
            content = [{"type": "image"}, {"type": "text", "text": stream.prompt or _PROMPT}]
            self._prompt = self._processor.apply_chat_template(
                [{"role": "user", "content": content}], add_generation_prompt=True
            )
            # Tiles would multiply the time by up to 17, to show detail that a sentence leaves out.
            self._processor.image_processor.do_image_splitting = False
        else:
            self._processor = AutoImageProcessor.from_pretrained(folder, trust_remote_code=False)
        self._vectors = None
        if stream.word_vectors:
            self._width = word_vector_width(Path(stream.word_vectors))
            self._vectors = read_word_vectors(Path(stream.word_vectors), most=_MOST_WORDS)

    def __call__(self, pictures: Tensor) -> Tensor:
        """Turns pictures (pictures, height, width, 3) into vectors (pictures, width)."""
        return torch.stack([self._mean_vector(text) for text in self.describe(pictures)])

    def describe(self, pictures: Tensor) -> list[str]:
        images = [Image.fromarray(picture) for picture in pictures.cpu().numpy()]
        if self._prompt:
            prompts, each = [self._prompt] * len(images), [[image] for image in images]
            inputs = self._processor(images=each, text=prompts, return_tensors="pt")
        else:
            inputs = self._processor(images, return_tensors="pt")
        written = self._network.generate(
            **inputs.to(self._network.device), max_new_tokens=_MOST_TOKENS, do_sample=False
        )
        repeats_prompt = self._prompt and not self._network.config.is_encoder_decoder
        answers = written[:, inputs["input_ids"].shape[1] :] if repeats_prompt else written
        texts = self._tokenizer.batch_decode(answers, skip_special_tokens=True)
        return [text.strip() for text in texts]

    def _mean_vector(self, text: str) -> Tensor:
        if self._vectors is not None:
            known = [self._vectors[word] for word in tokenize(text) if word in self._vectors]
            return torch.from_numpy(np.mean(known, 0)) if known else torch.zeros(self._width)
        table = self._network.get_decoder().get_input_embeddings().weight
        tokens = self._tokenizer.encode(text, add_special_tokens=False)
        mean: Tensor = table[tokens].sum(0).cpu() / max(1, len(tokens))
        return mean
