"""Pre-norm Transformer parts: encoder blocks, and a decoder for training and for search alike."""

import math
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

# A clip's length spans this many positions, so that its steps are told apart like words.
POSITIONS_PER_CLIP = 16


def encoder_block(
    width: int, heads: int, dropout: float, activation: str = "relu"
) -> nn.TransformerEncoderLayer:
    return nn.TransformerEncoderLayer(
        width, heads, 4 * width, dropout, activation, batch_first=True, norm_first=True
    )


def sinusoids(positions: Tensor, width: int) -> Tensor:
    """Encodes positions (…) as (…, width), as in Vaswani et al. They may be fractions."""
    channels = torch.arange(width, device=positions.device)
    rates = 10_000.0 ** (-(channels - channels % 2) / width)
    return (positions[..., None] * rates + channels % 2 * math.pi / 2).sin()


class DecoderState(NamedTuple):
    """Keys and values are stacked: (rows, steps, 2·width), one tensor for each layer."""

    clip: list[Tensor]
    mask: Tensor  # (rows, clip's steps), true where a row may look
    written: list[Tensor]

    def select(self, rows: Tensor) -> "DecoderState":
        return DecoderState(
            [part.index_select(0, rows) for part in self.clip],
            self.mask.index_select(0, rows),
            [part.index_select(0, rows) for part in self.written],
        )


class _Grid:
    """Moves between packed tokens, for the linear layers, and padded rows, for attention."""

    def __init__(self, rows_per_step: Sequence[int], device: torch.device) -> None:
        self._shape = rows_per_step[0], len(rows_per_step)
        real = torch.arange(rows_per_step[0]) < torch.tensor(rows_per_step)[:, None]
        self.steps, rows = real.nonzero().to(device, non_blocking=True).unbind(1)
        self._places = rows * len(rows_per_step) + self.steps

    def pad(self, packed: Tensor) -> Tensor:
        empty = packed.new_zeros(math.prod(self._shape), packed.shape[1])
        return empty.index_copy_(0, self._places, packed).view(*self._shape, -1)

    def pack(self, padded: Tensor) -> Tensor:
        return padded.flatten(0, 1).index_select(0, self._places)


class _Attention(nn.Module):
    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self._heads = heads
        self.query, self.out = nn.Linear(width, width), nn.Linear(width, width)
        self.key_value = nn.Linear(width, 2 * width)

    def forward(self, tokens: Tensor, seen: Tensor, mask: Tensor | None, grid: _Grid) -> Tensor:
        """Packed tokens attend to the keys and values `seen`; causally, if there is no mask."""
        query, key, value = self._by_head(tokens, seen, grid)
        causal = mask is None and query.shape[2] > 1
        mixed = nn.functional.scaled_dot_product_attention(
            query, key, value, mask, is_causal=causal
        )
        attended: Tensor = self.out(grid.pack(mixed.transpose(1, 2).flatten(2)))
        return attended

    def weights(self, tokens: Tensor, seen: Tensor, mask: Tensor, grid: _Grid) -> Tensor:
        """The heads' mean, (tokens, steps)."""
        query, key, _ = self._by_head(tokens, seen, grid)
        scores = (query @ key.mT / math.sqrt(key.shape[-1])).where(mask, -torch.inf)
        return grid.pack(scores.softmax(-1).mean(1))

    def _by_head(self, tokens: Tensor, seen: Tensor, grid: _Grid) -> list[Tensor]:
        parts = (grid.pad(self.query(tokens)), *seen.chunk(2, dim=2))
        return [part.unflatten(2, (self._heads, -1)).transpose(1, 2) for part in parts]


class _DecoderBlock(nn.Module):
    def __init__(self, width: int, heads: int, dropout: float) -> None:
        super().__init__()
        self.to_words, self.to_clip = _Attention(width, heads), _Attention(width, heads)
        self.feed_forward = nn.Sequential(
            nn.Linear(width, 4 * width), nn.ReLU(), nn.Linear(4 * width, width)
        )
        self.norms = nn.ModuleList(nn.LayerNorm(width) for _ in range(3))
        self.dropout = nn.Dropout(dropout)

    def forward(
        self, flow: Tensor, written: Tensor, clip: Tensor, mask: Tensor, grid: _Grid
    ) -> tuple[Tensor, Tensor]:
        normed = self.norms[0](flow)
        written = torch.cat([written, grid.pad(self.to_words.key_value(normed))], dim=1)
        flow = flow + self.dropout(self.to_words(normed, written, None, grid))
        flow = flow + self.dropout(self.to_clip(self.norms[1](flow), clip, mask, grid))
        return flow + self.dropout(self.feed_forward(self.norms[2](flow))), written


class TransformerDecoder(nn.Module):
    def __init__(self, width: int, heads: int, layers: int, dropout: float) -> None:
        super().__init__()
        self.blocks: Any = nn.ModuleList(
            _DecoderBlock(width, heads, dropout) for _ in range(layers)
        )
        self.norm = nn.LayerNorm(width)

    def start(self, memory: Tensor, mask: Tensor) -> DecoderState:
        """Takes a memory of (clips, steps, width), whose keys are made once for all captions."""
        clip = [block.to_clip.key_value(memory) for block in self.blocks]
        return DecoderState(clip, mask, [part[:, :0] for part in clip])

    def forward(
        self, words: Tensor, rows_per_step: Sequence[int], state: DecoderState
    ) -> tuple[Tensor, DecoderState]:
        """Reads packed words (tokens, width), whole captions or one step, and returns
        that shape.
        """
        grid, mask = _Grid(rows_per_step, words.device), state.mask[:, None, None]
        flow = words + sinusoids(grid.steps + state.written[0].shape[1], words.shape[1])
        written = []
        for block, before, clip in zip(self.blocks, state.written, state.clip, strict=True):
            flow, after = block(flow, before, clip, mask, grid)
            written.append(after)
        return self.norm(flow), state._replace(written=written)

    def attention_to_clip(self, words: Tensor, state: DecoderState) -> Tensor:
        """Returns the last layer's attention for the words of one caption, (tokens, steps)."""
        last, given = self.blocks[-1].to_clip, []
        with last.register_forward_pre_hook(lambda _, inputs: given.extend(inputs)):
            self(words, [1] * len(words), state)
        weights: Tensor = last.weights(*given)
        return weights
