"""A novel Multi-Layer Attention Framework for visual description prediction using BiLSTM."""

from typing import Any

from torch import nn
from torch.nn.utils.rnn import pack_padded_sequence, pad_packed_sequence

from components.data.batch import Batch, Steps
from components.layers.joining import join_streams
from components.layers.normalising import RowBatchNorm
from components.layers.recurrent import AdditiveAttention, AttentiveLSTM
from components.methods.multi_attention.config import MultiAttentionConfig
from components.models.lstm_captioner import LSTMCaptioner, State
from components.text.vocabulary import Tokenizer

# For each variant: whether each layer, from the bottom up, has attention.
_ATTENDS = {
    "base": (True,),
    "base-batch-norm": (True,),
    "stacked": (False, True),
    "multi-layer": (True, True),
}


class MultiAttention(LSTMCaptioner):
    def __init__(
        self, config: MultiAttentionConfig, widths: dict[str, int], tokenizer: Tokenizer
    ) -> None:
        super().__init__(config, widths, tokenizer)
        frame_width, width = sum(widths.values()), 2 * config.encoder_width
        self.residual = config.residual
        self.merge = nn.Linear(frame_width, width)
        word_width = config.word_width_at(width)
        self.encoder = nn.ModuleList()
        for depth, attends in enumerate(_ATTENDS[config.variant]):
            below = width if depth else frame_width
            self.encoder.append(nn.LSTM(below, config.encoder_width, bidirectional=True))
            attention = AdditiveAttention(width, width, config.attention_width) if attends else None
            self.decoder.append(AttentiveLSTM(width if depth else word_width, width, attention))
        norm = RowBatchNorm if config.variant == "base-batch-norm" else nn.Identity
        self.encoder_norm, self.decoder_norm = norm(width), norm(width)  # Eq. 12 to 15
        self.add_word_layers(width)

    def encode(self, batch: Batch) -> State:
        values, lengths, _ = join_streams(self.standardise(batch.streams))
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
