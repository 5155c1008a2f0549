from typing import NamedTuple

import torch
from hypothesis import given
from hypothesis import strategies as st

from components.decoding.config import DecodeConfig
from components.decoding.search import beam_search, greedy_search
from components.text.vocabulary import Vocabulary
from reelcap.testing import CPU

CLIPS = 4


class Histories(NamedTuple):
    rows: list

    def select(self, rows):
        return Histories([self.rows[row] for row in rows.tolist()])


class RandomModel:
    """Its logits depend on the clip and every token so far, so a mixed-up state shows."""

    tokenizer = Vocabulary().extended(["a b c d"], 1)
    device = CPU
    start = Histories([(clip,) for clip in range(CLIPS)])

    def __init__(self, seed):
        self.seed = seed

    def logits(self, history):
        generator = torch.Generator().manual_seed(hash((self.seed, *history)) % 2**31)
        return 2 * torch.randn(len(self.tokenizer), generator=generator)

    def step(self, tokens, state):
        rows = [(*row, token) for row, token in zip(state.rows, tokens.tolist(), strict=True)]
        return torch.stack([self.logits(row) for row in rows]), Histories(rows)


def plain_beam_search(model, clip, config):
    tokenizer, live, finished = model.tokenizer, [(0.0, [])], []
    for length in range(1, config.max_words + 1):
        banned = [*tokenizer.never_generated, *([tokenizer.end] if length == 1 else [])]
        options = [
            (total + gain, [*tokens, word])
            for total, tokens in live
            for word, gain in enumerate(
                model.logits((clip, tokenizer.start, *tokens)).log_softmax(0).tolist()
            )
            if word not in banned
        ]
        live = []
        for total, tokens in sorted(options, reverse=True)[: config.beam - len(finished)]:
            if tokens[-1] == tokenizer.end or length == config.max_words:
                finished.append((total / length**config.length_penalty, tokens))
            else:
                live.append((total, tokens))
    return [token for token in max(finished)[1] if token != tokenizer.end]


@given(st.integers(0, 999), st.integers(1, 10), st.integers(1, 7), st.sampled_from([0, 0.7, 1]))
def test_the_batched_beam_equals_a_plain_one_clip_at_a_time(seed, beam, max_words, penalty):
    model, config = RandomModel(seed), DecodeConfig(beam, max_words, penalty)
    expected = [plain_beam_search(model, clip, config) for clip in range(CLIPS)]
    assert beam_search(model, model.start, CLIPS, config) == expected


@given(st.integers(0, 999))
def test_a_beam_of_one_is_greedy(seed):
    model, config = RandomModel(seed), DecodeConfig(1, 8)
    greedy = greedy_search(model, model.start, CLIPS, config)
    assert beam_search(model, model.start, CLIPS, config) == greedy


def test_the_choice_of_word_is_pluggable():
    model = RandomModel(0)
    found = greedy_search(model, model.start, CLIPS, DecodeConfig(1, 2), lambda _, clips: clips + 4)
    assert found == [[4, 4], [5, 5], [6, 6], [7, 7]]
