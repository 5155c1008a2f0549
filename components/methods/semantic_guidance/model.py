"""Semantic guidance network for video captioning."""

from typing import Any

import torch
from torch import Tensor, nn

from components.data.batch import Batch, CaptionedBatch, Captions, Steps
from components.layers.joining import join_streams, mean_over_steps, places_in_clip
from components.layers.recurrent import AttentiveLSTM
from components.layers.transformer import POSITIONS_PER_CLIP, encoder_block, sinusoids
from components.methods.semantic_guidance.config import SemanticGuidanceConfig
from components.methods.semantic_guidance.metric_loss import MetricLoss
from components.models.lstm_captioner import LSTMCaptioner, State
from components.text.vocabulary import Tokenizer

_MOST_REFERENCE_WORDS = 20


class SemanticGuidance(LSTMCaptioner):
    def __init__(
        self, config: SemanticGuidanceConfig, widths: dict[str, int], tokenizer: Tokenizer
    ) -> None:
        super().__init__(config, widths, tokenizer)
        width, word_width = config.width, config.word_width_at(config.width)
        self.residual = config.residual
        self.project = nn.Linear(sum(widths.values()), width)  # Eq. 1
        self.encoder: Any
        if config.encoder == "lstm":
            self.encoder = nn.LSTM(width, width, batch_first=True)
        else:
            self.encoder = nn.ModuleList(
                encoder_block(width, config.heads, config.block_dropout, config.activation)
                for _ in range(config.encoder_layers)
            )
        self.encoder_norm = nn.LayerNorm(width)  # Eq. 15
        self.video_to_gates = nn.Linear(width, 4 * width * config.decoder_layers, bias=False)
        for depth in range(config.decoder_layers):
            self.decoder.append(AttentiveLSTM(width if depth else word_width, width, None))
        self.add_word_layers(width)
        self.metric = MetricLoss(word_width, config.metric_width) if config.metric_weight else None
        if config.init_range:
            for matrix in (p for p in self.parameters() if p.dim() > 1):
                nn.init.uniform_(matrix, -config.init_range, config.init_range)

    def encode(self, batch: Batch) -> State:
        frames = join_streams(self.standardise(batch.streams))  # Eq. 24
        flow = self.project(self.dropout(frames.values))
        if self.config.encoder == "lstm":
            flow = self.encoder(flow)[0]
        else:
            places = places_in_clip({"frames": frames})["frames"]
            flow = flow + sinusoids(POSITIONS_PER_CLIP * places, self.config.width)
            padding = ~frames.mask()
            for block in self.encoder:  # Eq. 13 and 14
                flow = block(flow, src_key_padding_mask=padding)
        video = mean_over_steps(Steps(self.encoder_norm(flow), frames.lengths))
        gates = self.video_to_gates(self.dropout(video)).chunk(len(self.decoder), dim=1)
        layers: Any = zip(self.decoder, gates, strict=True)
        return State([layer.blank(len(video), steady) for layer, steady in layers])

    def loss(self, batch: CaptionedBatch) -> Tensor:
        captions, config = batch.captions, self.config
        logits = self.teacher_forced(self.encode(batch), captions)
        total: Tensor = config.cross_entropy_weight * self.cross_entropy(
            logits, captions.packed()[1]
        )
        if self.metric:
            distances, reader_loss = self.metric(
                logits, captions, self._references(batch), self.word_table
            )
            # Both are means over captions, so each counts once for each of a caption's tokens.
            each = config.metric_weight * distances + (reader_loss if self.training else 0)
            total = total + (each * captions.lengths.to(each.device, non_blocking=True)).sum()
        return total

    def _references(self, batch: CaptionedBatch) -> Captions:
        """A few for each clip: drawn at random in training, and else the first."""
        rows, clips, tokenizer = [], [], self.tokenizer
        most = _MOST_REFERENCE_WORDS * tokenizer.tokens_per_word
        for clip, references in enumerate(batch.references):
            order = (torch.randperm if self.training else torch.arange)(len(references))
            for number in order[: self.config.metric_references].tolist():
                words = tokenizer.encode(references[number])[:most]
                rows.append([tokenizer.start, *words, tokenizer.end])
                clips.append(clip)
        return Captions.from_rows(rows, clips, self.device)
