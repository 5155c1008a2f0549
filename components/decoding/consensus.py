"""Consensus decoding: of many drawn captions, the one whose expected CIDEr is highest."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np
import torch

from components.data.batch import Batch
from components.decoding.config import DecodeConfig
from components.decoding.neighbours import Neighbours
from components.decoding.search import Decoder, DecodeState, draw_captions
from components.metrics.expected_cider import ExpectedCider
from components.metrics.ngrams import Reals, Sentence
from components.text.tokens import tokenize


class VotingDecoder(Decoder, Protocol):
    neighbours: Neighbours | None

    def encode(self, batch: Batch) -> DecodeState: ...


def by_consensus(
    model: VotingDecoder, batch: Batch, config: DecodeConfig, seed: int, views: Sequence[Batch] = ()
) -> Iterator[Sequence[int]]:
    """Yields each clip's tokens. Any views of the batch take its place, and share out the draws.

    Every clip takes the same random numbers, so its caption follows from its features alone.
    """
    numbers = np.random.default_rng(seed).random((config.samples, config.max_words))
    views, drawn = views[: config.samples] or [batch], [list[list[int]]() for _ in batch.clip_ids]
    for place, view in enumerate(views):
        chances = torch.from_numpy(numbers[place :: len(views)]).expand(len(drawn), -1, -1)
        found = draw_captions(model, model.encode(view), chances, config.sample_temperature)
        drawn = [earlier + rows for earlier, rows in zip(drawn, found, strict=True)]
    neighbours = model.neighbours
    weights = neighbours.weights(batch).cpu().numpy() if neighbours else None
    for clip, rows in enumerate(drawn):
        ended = [row for row in rows if len(row) < config.max_words]  # the others were cut off
        times = Counter(map(tuple, ended or rows))
        sentences = [model.tokenizer.words_of(model.tokenizer.decode(row)) for row in times]
        vote = (neighbours.cider, weights[clip]) if neighbours and weights is not None else None
        yield list(times)[_most_agreed(sentences, list(times.values()), config, vote)]


def most_agreed_text(drawn: Sequence[str]) -> str:
    """Returns the consensus of draws that are already text."""
    times = Counter(drawn)
    if len(times) == 1:
        return drawn[0]
    return list(times)[_most_agreed(list(map(tokenize, times)), list(times.values()))]


def _most_agreed(
    sentences: Sequence[Sentence],
    times: Sequence[int],
    config: DecodeConfig = DecodeConfig(),  # noqa: B008
    vote: tuple[ExpectedCider, Reals] | None = None,
) -> int:
    counts = np.array(times)
    # Without training captions, an n-gram is weighed by how few of the draws have it.
    cider = vote[0] if vote else ExpectedCider.from_captions([[words] for words in sentences])
    value = cider.against_each_other(sentences, counts)
    if vote:
        votes = cider.against_clips(sentences, vote[1]).clip(min=0)
        value += config.neighbour_share * (votes - value)
        value *= (1 - config.novelty_penalty) ** cider.novelties(sentences)
    is_whole = np.array([not cider.dangles(sentence) for sentence in sentences])
    return int(np.lexsort((counts, value, is_whole))[-1])
