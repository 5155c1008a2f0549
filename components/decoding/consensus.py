"""Consensus decoding: of many drawn captions, the one whose expected CIDEr is highest."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Protocol

import numpy as np
import torch

from components.data.batch import Batch
from components.data.candidate import Candidate
from components.decoding.config import DecodeConfig
from components.decoding.neighbours import Neighbours
from components.decoding.search import Decoder, DecodeState, Ranked, draw_captions
from components.metrics.expected_cider import ExpectedCider
from components.metrics.ngrams import Reals, Sentence
from components.text.tokens import tokenize


class VotingDecoder(Decoder, Protocol):
    neighbours: Neighbours | None

    def encode(self, batch: Batch) -> DecodeState: ...


def by_consensus(
    model: VotingDecoder, batch: Batch, config: DecodeConfig, seed: int, views: Sequence[Batch] = ()
) -> Iterator[Ranked]:
    """Yields each clip's draws. Any views of the batch take its place, and share out the draws.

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
        distinct, order = list(times), _by_agreement(sentences, list(times.values()), config, vote)
        yield [(list(distinct[place]), score) for place, score in order]


def ranked_texts(drawn: Sequence[str]) -> list[Candidate]:
    """Returns draws that are already text, with their consensus first."""
    distinct = list(times := Counter(drawn))
    if len(drawn) == 1:
        return [Candidate(drawn[0], 0.0)]
    order = _by_agreement(list(map(tokenize, distinct)), list(times.values()))
    return [Candidate(distinct[place], score) for place, score in order]


def _by_agreement(
    sentences: Sequence[Sentence],
    times: Sequence[int],
    config: DecodeConfig = DecodeConfig(),  # noqa: B008
    vote: tuple[ExpectedCider, Reals] | None = None,
) -> list[tuple[int, float]]:
    """Returns their places and values, the best first. Those that break off are a last resort."""
    counts = np.array(times)
    # Without training captions, an n-gram is weighed by how few of the draws have it.
    cider = vote[0] if vote else ExpectedCider.from_captions([[words] for words in sentences])
    value = cider.against_each_other(sentences, counts)
    if vote:
        votes = cider.against_clips(sentences, vote[1]).clip(min=0)
        value += config.neighbour_share * (votes - value)
        value *= (1 - config.novelty_penalty) ** cider.novelties(sentences)
    is_whole = np.array([not cider.dangles(sentence) for sentence in sentences])
    order = np.lexsort((counts, value))[::-1].tolist()
    return [(n, float(value[n])) for n in [n for n in order if is_whole[n]] or order]
