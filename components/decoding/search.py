"""Greedy search, beam search and sampling over a batch of clips, each of which leaves once done."""

from collections.abc import Callable
from typing import Any, Protocol

import torch
from torch import Tensor

from components.decoding.config import DecodeConfig
from components.text.vocabulary import Tokenizer


class DecodeState(Protocol):
    """Opaque to the search, which only reorders it."""

    def select(self, rows: Tensor) -> "DecodeState":
        """Returns the state of these rows, which may repeat."""


class Decoder(Protocol):
    @property
    def tokenizer(self) -> Tokenizer: ...
    @property
    def device(self) -> torch.device: ...
    def step(self, tokens: Tensor, state: Any) -> tuple[Tensor, DecodeState]: ...


# (log-probabilities (rows, vocabulary), each row's clip (rows,)) -> tokens (rows,)
WordChoice = Callable[[Tensor, Tensor], Tensor]
Ranked = list[tuple[list[int], float]]  # one clip's captions with their scores, the best first


def likeliest(log_probabilities: Tensor, _clips: Tensor) -> Tensor:
    return log_probabilities.argmax(-1)


def search(model: Decoder, state: DecodeState, clips: int, config: DecodeConfig) -> list[list[int]]:
    """Returns each clip's tokens, without the start and end tokens."""
    return (greedy_search if config.beam == 1 else beam_search)(model, state, clips, config)


def greedy_search(
    model: Decoder,
    state: DecodeState,
    clips: int,
    config: DecodeConfig,
    choose: WordChoice = likeliest,
) -> list[list[int]]:
    end, device = model.tokenizer.end, model.device
    written = torch.full((clips, config.max_words), end, device=device)
    active = torch.arange(clips, device=device)
    tokens = torch.full_like(active, model.tokenizer.start)
    for position in range(config.max_words):
        log_probabilities, state = _advance(model, tokens, state, position)
        written[active, position] = tokens = choose(log_probabilities, active)
        going = (tokens != end).nonzero().squeeze(1)
        if not len(going):
            break
        if len(going) < len(active):
            active, tokens, state = active[going], tokens[going], state.select(going)
    return _up_to_end(written, end)


def beam_search(
    model: Decoder, state: DecodeState, clips: int, config: DecodeConfig
) -> list[list[int]]:
    return [ranked[0][0] for ranked in ranked_beams(model, state, clips, config)]


def ranked_beams(
    model: Decoder, state: DecodeState, clips: int, config: DecodeConfig
) -> list[Ranked]:
    """Each finished caption narrows its clip's beam by one, until none is left."""
    end, device = model.tokenizer.end, model.device
    ended, ended_scores = [], []  # for each position: (clips, beam, words) and (clips, beam)
    room = torch.full((clips,), config.beam, device=device)
    ranks = torch.arange(config.beam, device=device)
    # Only live hypotheses are rows. `live` says which (clip, rank) each row is, in order.
    live = (ranks == 0).expand(clips, -1)
    written = torch.full((clips, config.max_words), end, device=device)
    totals = torch.zeros(clips, device=device)
    tokens = torch.full((clips,), model.tokenizer.start, device=device)
    for position in range(config.max_words):
        log_probabilities, state = _advance(model, tokens, state, position)
        gains, words = log_probabilities.topk(min(config.beam, log_probabilities.shape[1]))
        table = gains.new_full((clips, config.beam, gains.shape[1]), -torch.inf)
        table[live] = totals[:, None] + gains
        totals, picks = table.flatten(1).topk(config.beam)  # (clips, beam)
        row_of = (live.flatten().cumsum(0) - 1).view(clips, -1)
        parents = row_of.gather(1, picks // gains.shape[1])
        tokens = words[parents, picks % gains.shape[1]]
        written = written[parents]
        written[..., position] = tokens

        taken = (ranks < room[:, None]) & totals.isfinite()
        finished = taken if position == config.max_words - 1 else taken & (tokens == end)
        normalised = totals / (position + 1) ** config.length_penalty
        ended.append(written)
        ended_scores.append(normalised.where(finished, -torch.inf))

        room, live = room - finished.sum(1), taken & ~finished
        written, totals, tokens = written[live], totals[live], tokens[live]
        if not len(tokens):
            break
        if config.beam > 1 or len(tokens) < len(log_probabilities):  # or no row has moved
            state = state.select(parents[live])
    scores, places = torch.cat(ended_scores, 1).sort(descending=True, stable=True)
    best = torch.cat(ended, 1).take_along_dim(places[:, : config.beam, None], 1).cpu()
    ranked = []
    for rows, own in zip(best, scores[:, : config.beam].tolist(), strict=True):
        pairs = zip(_up_to_end(rows, end), own, strict=True)
        ranked.append([pair for pair in pairs if pair[1] > -torch.inf] or [([], 0.0)])
    return ranked


def draw_captions(
    model: Decoder, state: DecodeState, chances: Tensor, temperature: float = 1.0
) -> list[list[list[int]]]:
    """Returns tokens by clip and draw, from uniform chances of shape (clips, draws, most words).

    Draws that agree so far share one row, which saves most of the first steps.
    """
    (clips, draws, most), end, device = chances.shape, model.tokenizer.end, model.device
    chances = chances.flatten(0, 1).to(device).clamp(1e-9, 1 - 1e-9)
    written = torch.full((clips * draws, most), end, device=device)
    active = torch.arange(clips * draws, device=device)
    rows, tokens = active // draws, torch.full((clips,), model.tokenizer.start, device=device)
    for position in range(most):
        log_probabilities, state = _advance(model, tokens, state, position)
        totals, size = (
            (log_probabilities / temperature).softmax(1).cumsum(1),
            log_probabilities.shape[1],
        )
        # Laid end to end, row r's words cover the interval from r to r + 1.
        line = totals / totals[:, -1:] + torch.arange(len(totals), device=device).double()[:, None]
        places = torch.searchsorted(line.flatten(), rows + chances[active, position])
        written[active, position] = words = places % size
        if not len(active := active[words != end]):
            break
        places, rows = places[words != end].unique(return_inverse=True)
        tokens, state = places % size, state.select(places // size)
    found = _up_to_end(written, end)
    return [found[start : start + draws] for start in range(0, len(found), draws)]


def _advance(
    model: Decoder, tokens: Tensor, state: DecodeState, position: int
) -> tuple[Tensor, DecodeState]:
    logits, state = model.step(tokens, state)
    log_probabilities = logits.float().log_softmax(-1)
    log_probabilities[:, list(model.tokenizer.never_generated)] = -torch.inf
    if position == 0:  # a caption has at least one word
        log_probabilities[:, model.tokenizer.end] = -torch.inf
    return log_probabilities, state


def _up_to_end(written: Tensor, end: int) -> list[list[int]]:
    return [row[: row.index(end)] if end in row else row for row in written.tolist()]
