"""Our own captioner: a small LSTM, guided by the words that similar training clips predict.

It proposes captions, and consensus decoding chooses among them.
"""

import functools
import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from components.data.batch import Batch, Captions, Steps
from components.layers.joining import mean_over_steps
from components.layers.recurrent import AttentiveLSTM, LayerState
from components.methods.flagship.config import FlagshipConfig
from components.models.explanation import Explanation, Match
from components.models.word_captioner import WordCaptioner
from components.text.tokens import detokenize
from components.text.vocabulary import Tokenizer

_SHOWN_PHRASES = 3
# A word's predicted share is smoothed towards its usual one, so that no word is ruled out.
_USUAL_WEIGHT, _LEAST_SHARE = 0.3, 0.002
_RARE_SHARE, _SURPRISE_SCALE = 0.01, 4.0


class State(NamedTuple):
    lstm: LayerState
    clips: Tensor  # (rows,): each one's row in the two tables below
    context: Tensor  # (clips, width)
    word_bias: Tensor | None  # (clips, vocabulary)

    def select(self, rows: Tensor) -> "State":
        return self._replace(lstm=self.lstm.select(rows), clips=self.clips[rows])


class Flagship(WordCaptioner):
    def __init__(
        self, config: FlagshipConfig, widths: dict[str, int], tokenizer: Tokenizer
    ) -> None:
        super().__init__(config, widths, tokenizer)
        width = config.width
        self.project = nn.Linear(sum(widths.values()), width)
        self.to_gates = nn.Linear(width, 4 * width, bias=False)
        self.lstm = AttentiveLSTM(config.word_width_at(width), width, None)
        self.from_hidden = nn.Linear(width, width)
        self.from_context = nn.Linear(width, width, bias=False)
        self.add_word_layers(width)
        if config.guidance:
            self.from_words, self.gate = nn.Linear(width, width, bias=False), nn.Linear(width, 1)

    def encode(self, batch: Batch) -> State:
        means = torch.cat(list(map(self._pooled, self.standardise(batch.streams).values())), 1)
        context, bias = self.project(self._dropped(means, self.config.feature_dropout)), None
        if self.config.guidance:
            surprise, bias = self._predicted_words(batch)
            surprise = self._dropped(surprise, self.config.guidance_dropout)
            context = context + self.from_words(_SURPRISE_SCALE * surprise @ self.output.weight)
        clips = torch.arange(len(context), device=self.device)
        lstm = self.lstm.blank(len(clips), self.to_gates(context))
        return State(lstm, clips, self.from_context(context), bias)

    def step(self, tokens: Tensor, state: State) -> tuple[Tensor, State]:
        return self._decode(tokens, [len(tokens)], state)

    def teacher_forced(self, state: State, captions: Captions) -> Tensor:
        inputs, _ = captions.packed()
        rows_per_step = inputs.batch_sizes.tolist()
        return self._decode(inputs.data, rows_per_step, state.select(captions.clip_rows))[0]

    def explain(self, clip: Batch, tokens: Sequence[int], config: Any) -> Explanation:
        """Returns the phrases that similar training clips vote for most, with their votes."""
        if not self.neighbours:
            return Explanation({})
        weights = self.neighbours.weights(clip)[0].cpu().numpy()
        phrases = self.neighbours.cider.favoured_phrases(weights, _SHOWN_PHRASES)
        return Explanation({}, None, [Match(detokenize(words), vote) for words, vote in phrases])

    def _pooled(self, steps: Steps) -> Tensor:
        """The mean's direction, at unit variance. In training, of a random part of the steps."""
        values = steps.values
        if self.training:
            kept = torch.rand_like(values[..., :1]) >= self.config.step_dropout
            values = values * (kept + 1e-3)  # so that dropping all of them is dropping none
        mean = mean_over_steps(steps._replace(values=values))
        return nn.functional.normalize(mean) * math.sqrt(mean.shape[1])

    def _predicted_words(self, batch: Batch) -> tuple[Tensor, Tensor]:
        """How far each word's predicted share is from its usual one: scaled, and as a log ratio.

        Both (clips, vocabulary). A training clip's come from the others, so they are as unreliable
        as a new clip's will be, and the decoder learns how far to trust them.
        """
        assert self.neighbours
        self._word_shares = shares = self._word_shares.to(self.device)
        usual, found = shares.mean(0), self.neighbours.weights(batch, self.training) @ shares
        floor = _USUAL_WEIGHT * usual + _LEAST_SHARE
        ratio = (found.clamp(min=0) + floor) / (usual + floor)
        return (found - usual) / (usual + _RARE_SHARE).sqrt(), ratio.log()

    @functools.cached_property
    def _word_shares(self) -> Tensor:
        """(training clips, vocabulary): how many of a clip's captions have the word."""
        assert self.neighbours
        with torch.inference_mode(False):  # training may use it after validation has made it
            shares = torch.zeros(len(self.neighbours.keys), len(self.tokenizer))
            clips, tokens, values = torch.from_numpy(self.neighbours.token_shares).T
            shares[clips.long(), tokens.long()] = values
        return shares

    def _decode(
        self, tokens: Tensor, rows_per_step: Sequence[int], state: State
    ) -> tuple[Tensor, State]:
        hidden, lstm = self.lstm(self.dropout(self.embed(tokens)), rows_per_step, state.lstm)
        clips = torch.cat([state.clips[:rows] for rows in rows_per_step])
        mixed = self.from_hidden(self.dropout(hidden)) + state.context.index_select(0, clips)
        logits = self.output(self.dropout(mixed.tanh()))
        if state.word_bias is not None:
            logits = logits + (0.5 + self.gate(hidden)) * state.word_bias[clips]
        return logits, state._replace(lstm=lstm)

    def _dropped(self, values: Tensor, share: float) -> Tensor:
        return nn.functional.dropout(values, share, self.training)
