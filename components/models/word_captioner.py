"""The layers through which a captioner reads and writes words."""

import math
from pathlib import Path

import torch
from torch import Tensor, nn

from components.base.errors import InputError
from components.base.progress import note
from components.models.captioner import Captioner
from components.models.config import WordConfig
from components.text.vocabulary import Tokenizer, Vocabulary
from components.text.word_vectors import read_word_vectors


class WordCaptioner(Captioner):
    def __init__(self, config: WordConfig, widths: dict[str, int], tokenizer: Tokenizer) -> None:
        super().__init__(config, widths, tokenizer)
        self.dropout = nn.Dropout(config.dropout)

    def add_word_layers(self, decoder_width: int) -> None:
        tied, words = self.config.tie_words, len(self.tokenizer)
        self.words = None if tied else nn.Embedding(words, self.config.word_width)
        self.output = nn.Linear(decoder_width, words)
        if tied:
            nn.init.normal_(self.output.weight, std=decoder_width**-0.5)

    @property
    def word_table(self) -> Tensor:
        """It is (vocabulary, word width), before `embed` scales it."""
        return self.words.weight if self.words else self.output.weight

    def embed(self, tokens: Tensor) -> Tensor:
        # The output layer's rows are small beside the decoder's other inputs.
        scale = 1 if self.words else math.sqrt(self.output.in_features) / 2
        return scale * nn.functional.embedding(tokens, self.word_table)

    @torch.no_grad()
    def load_pretrained(self) -> None:
        if not self.config.word_vectors:
            return
        assert isinstance(self.tokenizer, Vocabulary)
        path, words = Path(self.config.word_vectors), self.tokenizer.words
        found = read_word_vectors(path, set(words))
        if not found:
            raise InputError(f"{path} has no word of the captions. Name vectors of their language.")
        note(
            f"{path} has vectors for {len(found)} of {len(words)} words; the rest start at random."
        )
        vectors = torch.stack([torch.from_numpy(vector) for vector in found.values()])
        numbers = {word: number for number, word in enumerate(words)}
        self.word_table.normal_(std=float(vectors.square().mean().sqrt()))
        self.word_table[[numbers[word] for word in found]] = vectors
