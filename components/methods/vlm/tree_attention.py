"""Attention in which all of a clip's captions follow one copy of its frames and question.

The language model is given every clip's new tokens as one flat sequence, so its linear layers
never meet padding. Only here are they sorted back into clips.
"""

from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from transformers import AttentionInterface

NAME = "reelcap_tree"
_SPARE_SLOTS = 32


class Memory:
    """Each layer's keys and values by clip. It only grows, so that any states can share it."""

    def __init__(self) -> None:
        self.slots = 0  # in use before the present pass
        self._layers: dict[int, Tensor] = {}  # (2, clips, heads, room, width)

    def extended(self, layer: int, new: Tensor) -> Tensor:
        end, kept = self.slots + new.shape[3], self._layers.get(layer)
        if kept is None or kept.shape[3] < end:
            room = end + max(_SPARE_SLOTS, end // 4)
            self._layers[layer] = new.new_empty(*new.shape[:3], room, new.shape[4])
            if kept is not None:
                self._layers[layer][..., : self.slots, :] = kept[..., : self.slots, :]
        self._layers[layer][..., self.slots : end, :] = new
        return self._layers[layer][..., :end, :]


class Layout(NamedTuple):
    """Each clip gets equally many new slots, which its new tokens fill from the first."""

    tokens: Tensor  # (clips, new slots): the token in each, or any token in an empty one
    places: Tensor  # (tokens,): each one's slot, counted over all clips
    sees: Tensor  # (clips, new slots, all slots)
    memory: Memory | None

    @classmethod
    def of_tokens(cls, clips: Tensor, sees: Tensor, count: int, memory: Memory | None) -> "Layout":
        """Takes each token's clip, of `count` clips, and the slots that it sees (tokens, slots)."""
        width = sees.shape[1] - (memory.slots if memory else 0)
        places = clips * width + ranks(clips)
        tokens = clips.new_zeros(count * width).index_put((places,), _numbers(clips))
        return cls(tokens.view(count, width), places, sees[tokens].view(count, width, -1), memory)


def ranks(clips: Tensor) -> Tensor:
    """Returns how many earlier tokens belong to each one's clip."""
    ordered, order = clips.sort(stable=True)
    return (_numbers(clips) - torch.searchsorted(ordered, ordered))[order.argsort()]


def _numbers(values: Tensor) -> Tensor:
    return torch.arange(len(values), device=values.device)


def _attend(
    module: Any, query: Tensor, key: Tensor, value: Tensor, _mask: Any, **given: Any
) -> tuple[Tensor, None]:
    layout: Layout = given["layout"]

    def by_clip(flat: Tensor) -> Tensor:
        """(1, heads, tokens, width) -> (clips, heads, new slots, width)"""
        rows = flat[0].transpose(0, 1).index_select(0, layout.tokens.flatten())
        return rows.view(*layout.tokens.shape, *rows.shape[1:]).transpose(1, 2)

    key, value = by_clip(key), by_clip(value).to(key.dtype)
    if layout.memory:
        key, value = layout.memory.extended(module.layer_idx, torch.stack([key, value]))
    found = scaled_dot_product_attention(
        by_clip(query), key, value, layout.sees[:, None], scale=given["scaling"], enable_gqa=True
    )
    return found.transpose(1, 2).flatten(0, 1).index_select(0, layout.places)[None], None


AttentionInterface.register(NAME, _attend)
