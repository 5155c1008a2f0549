"""A captioner whose decoder is a stack of LSTM layers."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from components.data.batch import Batch, Captions
from components.decoding.search import DecodeState
from components.layers.joining import join_streams
from components.layers.recurrent import LayerState
from components.models.config import WordConfig
from components.models.explanation import Attention, Explanation
from components.models.word_captioner import WordCaptioner
from components.text.vocabulary import Tokenizer


class State(NamedTuple):
    layers: list[LayerState]

    def select(self, rows: Tensor) -> "State":
        return State([layer.select(rows) for layer in self.layers])


class LSTMCaptioner(WordCaptioner):
    """A subclass fills `decoder` with `AttentiveLSTM` layers, and encodes a clip as their state."""

    def __init__(self, config: WordConfig, widths: dict[str, int], tokenizer: Tokenizer) -> None:
        super().__init__(config, widths, tokenizer)
        self.decoder = nn.ModuleList()
        self.decoder_norm: nn.Module = nn.Identity()
        self.residual = False

    def step(self, tokens: Tensor, state: Any) -> tuple[Tensor, DecodeState]:
        hidden, state = self.read(tokens, [len(tokens)], state)
        return self.predict(hidden), state

    def teacher_forced(self, state: Any, captions: Captions) -> Tensor:
        return self.predict(self.read_captions(state, captions))

    def explain(self, clip: Batch, tokens: Sequence[int], config: Any) -> Explanation:
        """Returns the top layer's attention."""
        attention: Any = self.decoder[-1].attention
        if attention is None:
            return Explanation({})
        state: Any = self.encode(clip)
        weights = []
        for token in [self.tokenizer.start, *tokens[:-1]]:
            top = state.layers[-1]
            weights.append(attention.weights(attention.query(top.hidden), top.memory)[0])
            _, state = self.read(torch.tensor([token], device=self.device), [1], state)
        seconds = join_streams(self.standardise(clip.streams)).times_of_first()
        return Explanation({"frames": Attention(torch.stack(weights), seconds)})

    def read_captions(self, state: State, captions: Captions) -> Tensor:
        """Takes a row for each clip, and returns the top layer's packed outputs, (tokens,
        width).
        """
        inputs, _ = captions.packed()
        rows_per_step = inputs.batch_sizes.tolist()
        return self.read(inputs.data, rows_per_step, state.select(captions.clip_rows))[0]

    def read(
        self, tokens: Tensor, rows_per_step: Sequence[int], state: State
    ) -> tuple[Tensor, State]:
        """Reads packed tokens (tokens,). Returns the top layer's (tokens, width), and the state."""
        flow = self.dropout(self.embed(tokens))
        layers: list[LayerState] = []
        for decoder, before in zip(self.decoder, state.layers, strict=True):
            outputs, after = decoder(flow, rows_per_step, before)
            flow = flow + outputs if layers and self.residual else outputs
            layers.append(after)
        return flow, State(layers)

    def predict(self, hidden: Tensor) -> Tensor:
        logits: Tensor = self.output(self.dropout(self.decoder_norm(hidden)))
        return logits
