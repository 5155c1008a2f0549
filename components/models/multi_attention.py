"""A novel Multi-Layer Attention Framework for visual description prediction using BiLSTM."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from components.models.batch import Batch, CaptionedBatch, Steps
from components.models.captioner import Captioner, ModelConfig
from components.models.layers import RowBatchNorm, join_streams
from components.models.recurrent import AdditiveAttention, AttentiveLSTM, LayerState
from components.settings import bounded
from components.text.vocabulary import Tokenizer

# For each variant: whether each layer, from the bottom up, has attention.
_ATTENDS = {
    "base": (True,),
    "base-batch-norm": (True,),
    "stacked": (False, True),
    "multi-layer": (True, True),
}


@dataclass(frozen=True)
class MultiAttentionConfig(ModelConfig):
    variant: Literal["base", "base-batch-norm", "stacked", "multi-layer"] = "multi-layer"
    encoder_width: int = bounded(1024, ge=1)  # each way; the decoder is twice as wide
    attention_width: int = bounded(1024, ge=1)
    word_width: int = bounded(256, ge=1)
    dropout: float = bounded(0.5, ge=0, lt=1)
    # Neither is in the paper. They help a narrow model to learn from few clips.
    residual: bool = False  # between the decoder's layers
    tie_words: bool = False  # the output layer's rows are the word vectors, of the decoder's width


class State(NamedTuple):
    layers: list[LayerState]

    def select(self, rows: Tensor) -> "State":
        return State([layer.select(rows) for layer in self.layers])


class MultiAttention(Captioner):
    config_type = MultiAttentionConfig

    def __init__(
        self, config: MultiAttentionConfig, widths: dict[str, int], tokenizer: Tokenizer
    ) -> None:
        super().__init__(config, widths, tokenizer)
        frame_width, width = sum(widths.values()), 2 * config.encoder_width
        self.dropout = nn.Dropout(config.dropout)
        self.merge = nn.Linear(frame_width, width)
        word_width = width if config.tie_words else config.word_width
        self.words = None if config.tie_words else nn.Embedding(len(tokenizer), word_width)
        self.encoder, self.decoder = nn.ModuleList(), nn.ModuleList()
        for depth, attends in enumerate(_ATTENDS[config.variant]):
            below = width if depth else frame_width
            self.encoder.append(nn.LSTM(below, config.encoder_width, bidirectional=True))
            attention = AdditiveAttention(width, width, config.attention_width) if attends else None
            self.decoder.append(AttentiveLSTM(width if depth else word_width, width, attention))
        norm = RowBatchNorm if config.variant == "base-batch-norm" else nn.Identity
        self.encoder_norm, self.decoder_norm = norm(width), norm(width)  # Eq. 12 to 15
        self.output = nn.Linear(width, len(tokenizer))
        if config.tie_words:
            nn.init.normal_(self.output.weight, std=width**-0.5)

    def encode(self, batch: Batch) -> State:
        values, lengths = join_streams(self.standardise(batch.streams))
        frames = pack_padded_sequence(values, lengths, batch_first=True, enforce_sorted=False)
        frames = frames._replace(data=self.dropout(frames.data))
        projected = self.merge(frames.data)
        layers = []
        encoder: Any
        decoder: Any
        for encoder, decoder in zip(self.encoder, self.decoder, strict=True):
            outputs, last = encoder(frames)
            # The merge unit: both passes and the frame features make the context set.
            frames = outputs._replace(data=self.encoder_norm(outputs.data + projected))
            context = Steps(*pad_packed_sequence(frames, batch_first=True))
            hidden, cell = (both_ways.transpose(0, 1).flatten(1) for both_ways in last)
            layers.append(decoder.start(hidden, cell, context))
        return State(layers)

    def step(self, tokens: Tensor, state: State) -> tuple[Tensor, State]:
        return self._decode(tokens, [len(tokens)], state)

    def loss(self, batch: CaptionedBatch) -> Tensor:
        inputs, targets = batch.captions.packed()
        state = self.encode(batch).select(batch.captions.clip_rows)
        logits, _ = self._decode(inputs.data, inputs.batch_sizes.tolist(), state)
        return self.cross_entropy(logits, targets)

    def _embed(self, tokens: Tensor) -> Tensor:
        table = self.words.weight if self.words else self.output.weight
        # The output layer's rows are small beside the LSTM's other inputs.
        scale = 1 if self.words else math.sqrt(self.output.in_features) / 2
        return scale * nn.functional.embedding(tokens, table)

    def _decode(
        self, tokens: Tensor, rows_per_step: Sequence[int], state: State
    ) -> tuple[Tensor, State]:
        """Packed tokens (tokens,) -> logits (tokens, vocabulary). Eq. 3 to 11, layer by layer."""
        flow = self.dropout(self._embed(tokens))
        layers: list[LayerState] = []
        for decoder, before in zip(self.decoder, state.layers, strict=True):
            outputs, after = decoder(flow, rows_per_step, before)
            flow = flow + outputs if layers and self.config.residual else outputs
            layers.append(after)
        return self.output(self.dropout(self.decoder_norm(flow))), State(layers)
