"""The general path for tuning: the model's own forward pass, with a row for each caption."""

import copy
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence
from transformers.modeling_outputs import BaseModelOutputWithPooling

from components.base.errors import InputError
from components.methods.vlm.reader import Answer, Reader


class _Cached(NamedTuple):
    cache: Any

    def select(self, rows: Tensor) -> "_Cached":
        cache = copy.deepcopy(self.cache)
        cache.reorder_cache(rows)
        return _Cached(cache)


class GeneralReader(Reader):
    def start(self, clips: Sequence[Tensor]) -> tuple[Tensor, _Cached]:
        if len(set(map(len, clips))) > 1:
            raise InputError("This model needs equally many frames. Set frames.method=uniform.")
        inputs = self._inputs(clips, list(map(self.question, clips)), [[]] * len(clips))
        found = self.network(**inputs, use_cache=True, logits_to_keep=1)
        # Qwen-VL keeps an offset of positions for each row, and all rows have the same.
        if getattr(base := self.network.base_model, "rope_deltas", None) is not None:
            base.rope_deltas = base.rope_deltas[:1]
        return found.logits[:, -1], _Cached(found.cache)

    def step(self, tokens: Tensor, state: _Cached) -> tuple[Tensor, _Cached]:
        found = self.network(input_ids=tokens[:, None], cache=state.cache, use_cache=True)
        return found.logits[:, -1], _Cached(found.cache)

    def forced(self, clips: Sequence[Tensor], captions: Sequence[Answer]) -> tuple[Tensor, Tensor]:
        questions = [self.question(clips[clip], prompt) for clip, _, prompt in captions]
        clips, written = [clips[own.clip] for own in captions], [own.tokens for own in captions]
        inputs = self._inputs(clips, questions, written)
        starts = torch.tensor([question["input_ids"].shape[1] - 1 for question in questions])
        kept = inputs["input_ids"].shape[1] - int(starts.min())
        logits = self.network(**inputs, use_cache=False, logits_to_keep=kept).logits
        places = (starts - starts.min())[:, None] + torch.arange(max(map(len, written)) + 1)
        rows = places.clamp(max=kept - 1) + kept * torch.arange(len(clips))[:, None]
        return logits.flatten(0, 1), rows.to(logits.device)

    def _inputs(
        self, clips: Sequence[Tensor], questions: list[Any], written: Sequence[list[int]]
    ) -> dict[str, Any]:
        """Each row is its question and what is written after it, padded on the right."""
        inputs: dict[str, Any] = {}
        for name, first in questions[0].items():
            parts = [question[name] for question in questions]
            if first.shape == questions[0]["input_ids"].shape:
                rows = [
                    torch.cat([part[0], part.new_tensor(_continued(name, row))])
                    for part, row in zip(parts, written, strict=True)
                ]
                padding = self._chat.end if name == "input_ids" else 0
                inputs[name] = pad_sequence(rows, True, padding).to(clips[0].device)
            elif not name.startswith("pixel_"):
                inputs[name] = torch.cat(parts).to(clips[0].device)
        return inputs | {"mm_encoder_outputs": {"image": self._seen(clips)}}

    def _seen(self, clips: Sequence[Tensor]) -> BaseModelOutputWithPooling:
        """Gives stored tokens the form in which the vision tower returns them."""
        width = self.network.get_input_embeddings().embedding_dim
        layers = torch.cat(list(clips)).split(width, dim=1)
        first, *later = (list(layer.split(self.tokens_per_frame)) for layer in layers)
        seen: Any = BaseModelOutputWithPooling(pooler_output=first)  # type: ignore[arg-type]
        seen.deepstack_features = later
        return seen  # type: ignore[no-any-return]


def _continued(name: str, tokens: list[int]) -> list[int]:
    """Returns an input's values for written tokens, which are attended to and are of type 0."""
    return tokens if name == "input_ids" else [int(name == "attention_mask")] * len(tokens)
