"""MFVC: Urban Traffic Scene Video Caption Based on Multimodal Fusion."""

from collections import Counter
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from components.data.batch import Batch, Captions
from components.data.feature_set import role_of
from components.layers.joining import join_roles, places_in_clip
from components.layers.transformer import (
    POSITIONS_PER_CLIP,
    DecoderState,
    TransformerDecoder,
    encoder_block,
    sinusoids,
)
from components.methods.bottleneck_fusion.config import BottleneckFusionConfig
from components.models.explanation import Attention, Explanation
from components.models.word_captioner import WordCaptioner
from components.text.vocabulary import Tokenizer


class Tokens(NamedTuple):
    values: Tensor  # (clips, steps, width)
    real: Tensor  # (clips, steps)

    def visible(self) -> Tensor:
        """Attention over nothing is undefined, so a clip with no real step sees a placeholder."""
        first = torch.arange(self.real.shape[1], device=self.real.device) == 0
        return self.real | (first & ~self.real.any(1, keepdim=True))


def _in_line(parts: Sequence[Tokens]) -> Tokens:
    return Tokens(*(torch.cat(same, dim=1) for same in zip(*parts, strict=True)))


class _Branch(nn.Module):
    """One stream's own weights, θ_i."""

    def __init__(self, stream_width: int, config: BottleneckFusionConfig) -> None:
        super().__init__()
        width, heads, dropout = config.width, config.heads, config.block_dropout
        self.project = nn.Linear(stream_width, width)
        self.blocks = nn.ModuleList(
            encoder_block(width, heads, dropout) for _ in range(config.encoder_layers)
        )
        self.norm = nn.LayerNorm(width)

    def add_filling(self, width: int, heads: int) -> None:
        self.fill_norm = nn.LayerNorm(width)
        self.fill_attention = nn.MultiheadAttention(width, heads, batch_first=True)

    def forward(
        self, depth: int, tokens: Tokens, others: Sequence[Tokens]
    ) -> tuple[Tokens, Tensor]:
        """One layer (Eq. 4 to 7) over its own tokens and the others: both, updated."""
        line, steps = _in_line([tokens, *others]), tokens.real.shape[1]
        outputs = self.blocks[depth](line.values, src_key_padding_mask=~line.visible())
        return Tokens(outputs[:, :steps], tokens.real), outputs[:, steps:]

    def fill(self, bottleneck: Tensor, tokens: Tokens) -> Tensor:
        """Eq. 13 and 14: the bottleneck tokens, having looked at this stream."""
        seen = self.fill_norm(tokens.values)
        found, _ = self.fill_attention(
            bottleneck, seen, seen, ~tokens.visible(), need_weights=False
        )
        filled: Tensor = bottleneck + found
        return filled


class BottleneckFusion(WordCaptioner):
    def __init__(
        self, config: BottleneckFusionConfig, widths: dict[str, int], tokenizer: Tokenizer
    ) -> None:
        super().__init__(config, widths, tokenizer)
        roles, width = Counter[str](), config.width
        for name, stream_width in widths.items():
            roles[role_of(name)] += stream_width
        branches = [_Branch(role_width, config) for role_width in roles.values()]
        self.branches: Any = nn.ModuleList(branches)
        word_width = config.word_width_at(width)
        self.word_to_width = nn.Linear(word_width, width) if word_width != width else nn.Identity()
        self.decoder = TransformerDecoder(
            width, config.heads, config.decoder_layers, config.block_dropout
        )
        self.add_word_layers(width)
        # These come last, so that a seed gives all other weights the same start whatever B is.
        fuses = config.bottlenecks > 0 and len(roles) > 1 and config.encoder_layers > 0
        if fuses and config.late_attention == "cross":
            for branch in branches:
                branch.add_filling(width, config.heads)
        self.bottleneck = nn.Parameter(torch.randn(config.bottlenecks, width)) if fuses else None

    def encode(self, batch: Batch) -> DecoderState:
        memory = _in_line(self.fused(batch))
        return self.decoder.start(memory.values, memory.visible())

    def fused(self, batch: Batch) -> list[Tokens]:
        """Returns each role's tokens, followed by the bottleneck's if there is one."""
        streams, late = self._projected(batch), self.config.fusion_layer - 1
        shared: list[Tokens] = []
        for depth in range(self.config.encoder_layers):
            if depth == late and self.bottleneck is not None:
                shared = [self._first_bottleneck(self.bottleneck, streams)]
            direct = depth >= late and not shared and self.config.late_attention == "cross"
            updated = [
                branch(depth, tokens, [s for s in streams if s is not tokens] if direct else shared)
                for branch, tokens in zip(self.branches, streams, strict=True)
            ]  # Eq. 15
            streams = [tokens for tokens, _ in updated]
            if shared:
                shared = [self.average([copy for _, copy in updated], streams)]
        normed = zip(self.branches, streams, strict=True)
        return [
            *(Tokens(branch.norm(tokens.values), tokens.real) for branch, tokens in normed),
            *(Tokens(nn.functional.layer_norm(v, v.shape[2:]), real) for v, real in shared),
        ]

    @staticmethod
    def average(copies: Sequence[Tensor], streams: Sequence[Tokens]) -> Tokens:
        """Eq. 16, over the streams that each clip has."""
        present = torch.stack([tokens.real.any(1) for tokens in streams])[..., None, None]
        mean = (torch.stack(list(copies)) * present).sum(0) / present.sum(0).clamp(min=1)
        return Tokens(mean, mean.new_ones(mean.shape[:2], dtype=torch.bool))

    def step(self, tokens: Tensor, state: DecoderState) -> tuple[Tensor, DecoderState]:
        return self._decode(tokens, [len(tokens)], state)

    def teacher_forced(self, state: DecoderState, captions: Captions) -> Tensor:
        inputs, _ = captions.packed()
        rows_per_step = inputs.batch_sizes.tolist()
        return self._decode(inputs.data, rows_per_step, state.select(captions.clip_rows))[0]

    def explain(self, clip: Batch, tokens: Sequence[int], config: Any) -> Explanation:
        inputs = torch.tensor([self.tokenizer.start, *tokens[:-1]], device=self.device)
        weights = self.decoder.attention_to_clip(self._words(inputs), self.encode(clip))
        attention = {}
        for role, steps in join_roles(self.standardise(clip.streams)).items():
            role_weights, weights = weights.tensor_split([steps.values.shape[1]], dim=1)
            if steps.lengths[0]:
                attention[role] = Attention(role_weights, steps.times_of_first())
        return Explanation(
            attention | ({"bottleneck": Attention(weights)} if weights.numel() else {})
        )

    def _words(self, tokens: Tensor) -> Tensor:
        words: Tensor = self.word_to_width(self.dropout(self.embed(tokens)))
        return words

    def _projected(self, batch: Batch) -> list[Tokens]:
        roles = join_roles(self.standardise(batch.streams))
        places, projected = places_in_clip(roles), []
        for branch, (role, steps) in zip(self.branches, roles.items(), strict=True):
            times = sinusoids(POSITIONS_PER_CLIP * places[role] * steps.mask(), self.config.width)
            projected.append(
                Tokens(branch.project(self.dropout(steps.values)) + times, steps.mask())
            )
        return projected

    def _first_bottleneck(self, learned: Tensor, streams: list[Tokens]) -> Tokens:
        start = learned.expand(len(streams[0].real), -1, -1)
        if self.config.late_attention == "self":
            return self.average([start] * len(streams), streams)
        pairs = zip(self.branches, streams, strict=True)
        return self.average([branch.fill(start, tokens) for branch, tokens in pairs], streams)

    def _decode(
        self, tokens: Tensor, rows_per_step: Sequence[int], state: DecoderState
    ) -> tuple[Tensor, DecoderState]:
        hidden, state = self.decoder(self._words(tokens), rows_per_step, state)
        return self.output(self.dropout(hidden)), state
