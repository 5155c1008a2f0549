"""multi-attention as it is usually written, and a beam search with no cache."""

import math

import torch
from torch import Tensor, nn

from benchmarks.peers.plain import END, START, Attention, cross_entropy
from components.methods.multi_attention.config import MultiAttentionConfig

Layer = tuple[Tensor, Tensor, Tensor, Tensor]  # values, keys, hidden, cell


class PlainMultiAttention(nn.Module):
    def __init__(self, config: MultiAttentionConfig, widths: list[int], words: int) -> None:
        super().__init__()
        half, width, frame_width = config.encoder_width, 2 * config.encoder_width, sum(widths)
        self.config, self.dropout = config, nn.Dropout(config.dropout)
        self.merge = nn.Linear(frame_width, width)
        self.words = nn.Embedding(words, config.word_width_at(width))
        self.encoders = nn.ModuleList(
            nn.LSTM(below, half, bidirectional=True, batch_first=True)
            for below in (frame_width, width)
        )
        self.cells = nn.ModuleList(
            nn.LSTMCell(below + width, width) for below in (self.words.embedding_dim, width)
        )
        self.attentions = nn.ModuleList(Attention(width, config.attention_width) for _ in range(2))
        self.output, self.word_scale = nn.Linear(width, words), 1.0
        if config.tie_words:
            self.words.weight = nn.init.normal_(self.output.weight, std=width**-0.5)
            self.word_scale = math.sqrt(width) / 2

    def encode(self, frames: Tensor) -> list[Layer]:
        frames = self.dropout(frames)
        projected, layers = self.merge(frames), []
        for encoder, attention in zip(self.encoders, self.attentions, strict=True):
            frames, last = encoder(frames)
            frames = frames + projected
            hidden, cell = (both.transpose(0, 1).flatten(1) for both in last)
            layers.append((frames, attention.key(frames), hidden, cell))
        return layers

    def forward(self, layers: list[Layer], tokens: Tensor) -> Tensor:
        """tokens (rows, length) -> the top layer's outputs (rows, length, width)."""
        layers, outputs = list(layers), []
        for flow in self.dropout(self.word_scale * self.words(tokens)).unbind(1):
            for n, (values, keys, hidden, cell) in enumerate(layers):
                context = self.attentions[n](hidden, keys, values)
                hidden, cell = self.cells[n](torch.cat([flow, context], 1), (hidden, cell))
                layers[n] = values, keys, hidden, cell
                flow = flow + hidden if n and self.config.residual else hidden
            outputs.append(flow)
        return torch.stack(outputs, 1)

    def loss(self, streams: list[Tensor], tokens: Tensor) -> Tensor:
        logits = self.output(self.dropout(self(self.encode(streams[0]), tokens[:, :-1])))
        return cross_entropy(logits, tokens, self.config.label_smoothing)

    def beam_search(self, frames: Tensor, beam: int, words: int) -> Tensor:
        """One clip, for exactly `words` steps, reading each prefix again from its start."""
        layers = self.encode(frames[None])
        written = torch.full((1, 1), START, device=frames.device)
        totals = frames.new_zeros(1)
        for _ in range(words):
            rows = [tuple(p.expand(len(written), *p.shape[1:]) for p in parts) for parts in layers]
            options = totals[:, None] + self.output(self(rows, written)[:, -1]).log_softmax(1)
            totals, picks = options.flatten().topk(beam)
            size = options.shape[1]
            written = torch.cat([written[picks // size], (picks % size)[:, None]], 1)
        return written[0]

    def greedy(self, frames: Tensor, words: int) -> list[list[int]]:
        layers = self.encode(frames)
        written = torch.full((len(frames), 1), START, device=frames.device)
        for _ in range(words):
            logits = self.output(self(layers, written)[:, -1])
            logits[:, END + 1] = -torch.inf  # the unknown word
            written = torch.cat([written, logits.argmax(1, keepdim=True)], 1)
        return [row[1 : [*row, END].index(END)] for row in written.tolist()]
