"""The multi-layer attention model as it is usually written: padded, a caption per row."""

import torch
from torch import Tensor, nn

from components.models.multi_attention import MultiAttentionConfig

PAD, START, END = 0, 1, 2
Layer = tuple[Tensor, Tensor, Tensor, Tensor]  # values, keys, hidden, cell


class PlainCaptioner(nn.Module):
    def __init__(self, config: MultiAttentionConfig, frame_width: int, words: int) -> None:
        super().__init__()
        half, width, inner = config.encoder_width, 2 * config.encoder_width, config.attention_width
        self.dropout = nn.Dropout(config.dropout)
        self.merge = nn.Linear(frame_width, width)
        self.words = nn.Embedding(words, config.word_width)
        self.encoders = nn.ModuleList(
            nn.LSTM(below, half, bidirectional=True, batch_first=True)
            for below in (frame_width, width)
        )
        self.cells = nn.ModuleList(
            nn.LSTMCell(below + width, width) for below in (config.word_width, width)
        )
        self.key, self.query, self.score = (
            nn.ModuleList(nn.Linear(*shape) for _ in range(2))
            for shape in ((width, inner), (width, inner), (inner, 1))
        )
        self.output = nn.Linear(width, words)

    def encode(self, frames: Tensor) -> list[Layer]:
        frames = self.dropout(frames)
        projected, layers = self.merge(frames), []
        for encoder, key in zip(self.encoders, self.key, strict=True):
            frames, last = encoder(frames)
            frames = frames + projected
            hidden, cell = (both.transpose(0, 1).flatten(1) for both in last)
            layers.append((frames, key(frames), hidden, cell))
        return layers

    def forward(self, layers: list[Layer], tokens: Tensor) -> Tensor:
        """tokens (rows, length) -> the top layer's outputs (rows, length, width)."""
        layers, outputs = list(layers), []
        for flow in self.dropout(self.words(tokens)).unbind(1):
            for n, (values, keys, hidden, cell) in enumerate(layers):
                scores = self.score[n](torch.tanh(keys + self.query[n](hidden)[:, None]))
                context = (scores.softmax(1).transpose(1, 2) @ values).squeeze(1)
                flow, cell = self.cells[n](torch.cat([flow, context], 1), (hidden, cell))
                layers[n] = values, keys, flow, cell
            outputs.append(flow)
        return torch.stack(outputs, 1)

    def loss(self, frames: Tensor, tokens: Tensor) -> Tensor:
        logits = self.output(self.dropout(self(self.encode(frames), tokens[:, :-1])))
        targets = tokens[:, 1:].flatten()
        return nn.functional.cross_entropy(logits.flatten(0, 1), targets, ignore_index=PAD)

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
