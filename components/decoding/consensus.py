"""Consensus decoding: of many drawn captions, the one whose expected CIDEr is highest."""

from collections import Counter
from collections.abc import Iterator
from typing import Protocol

import numpy as np
import torch

from components.data.batch import Batch
from components.decoding.config import DecodeConfig
from components.decoding.neighbours import Neighbours
from components.decoding.search import Decoder, DecodeState, draw_captions
from components.metrics.expected_cider import ExpectedCider


class VotingDecoder(Decoder, Protocol):
    neighbours: Neighbours | None

    def encode(self, batch: Batch) -> DecodeState: ...


def by_consensus(
    model: VotingDecoder, batch: Batch, config: DecodeConfig, seed: int
) -> Iterator[str]:
    """Every clip takes the same random numbers, so its caption follows from its features alone."""
    numbers = np.random.default_rng(seed).random((config.samples, config.max_words))
    chances = torch.from_numpy(numbers).expand(len(batch.clip_ids), -1, -1)
    drawn = draw_captions(model, model.encode(batch), chances, config.sample_temperature)
    neighbours = model.neighbours
    weights = neighbours.weights(batch).cpu().numpy() if neighbours else None
    for clip, rows in enumerate(drawn):
        ended = [row for row in rows if len(row) < config.max_words]  # the others were cut off
        times = Counter(map(tuple, ended or rows))
        captions = list(map(model.tokenizer.decode, times))
        sentences = list(map(model.tokenizer.words_of, captions))
        counts = np.array(list(times.values()))
        # Without training captions, an n-gram is weighed by how few of the draws have it.
        alone = [[sentence] for sentence in sentences]
        cider = neighbours.cider if neighbours else ExpectedCider.from_captions(alone)
        value = cider.against_each_other(sentences, counts)
        if weights is not None:
            votes = cider.against_clips(sentences, weights[clip]).clip(min=0)
            value += config.neighbour_share * (votes - value)
            value *= (1 - config.novelty_penalty) ** cider.novelties(sentences)
        is_whole = np.array([not cider.dangles(sentence) for sentence in sentences])
        yield captions[np.lexsort((counts, value, is_whole))[-1]]
