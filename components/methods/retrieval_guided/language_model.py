"""transformers' GPT-2, run in two parts so that conditioning can enter between them."""

import functools
import zlib
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, Self

import torch
from torch import Tensor, nn

from components.base.lazy import lazy_imports
from components.data.batch import Captions
from components.extractors.weights import load_transformers
from components.hardware.devices import full_precision

with lazy_imports():
    from transformers import DynamicCache, GPT2Config, GPT2Model


# Keys and values, (rows, heads, steps, head width), of each block so far; None for other blocks.
Past = list[tuple[Tensor | None, Tensor | None]]

_MOST_CACHED_BYTES = 2 * 2**30
_CAPTIONS_PER_PASS = {"cpu": 32, "cuda": 1024}  # a CPU gains more by padding less


class _Adapted(nn.Module):
    """A frozen linear layer with a trained low-rank correction (Hu et al., 2021)."""

    def __init__(self, frozen: Any, rank: int) -> None:
        super().__init__()
        self.frozen = frozen
        inputs, outputs = frozen.weight.shape
        self.down, self.up = nn.Linear(inputs, rank, False), nn.Linear(rank, outputs, False)
        nn.init.zeros_(self.up.weight)

    def forward(self, inputs: Tensor) -> Tensor:
        outputs: Tensor = self.frozen(inputs) + self.up(self.down(inputs))
        return outputs


class _StateCache(dict[tuple[int, ...], Tensor]):
    """The frozen part's states, by a sentence's tokens."""

    size_bytes = 0


@functools.lru_cache(maxsize=1)
def _cache_for(_frozen_part: object) -> _StateCache:
    """A sweep's trials run one after another in a process, and mostly have the same frozen part."""
    return _StateCache()


class LanguageModel(nn.Module):
    def __init__(
        self, settings: dict[str, Any], tokens: int, frozen_layers: int, adapter_rank: int
    ) -> None:
        super().__init__()
        overrides = {"vocab_size": tokens, "bos_token_id": None, "eos_token_id": None}
        config = GPT2Config.from_dict(settings | overrides)
        if config.activation_function == "gelu_new":  # the same curve, in one pass, not eight
            config.activation_function = "gelu_pytorch_tanh"
        self.network: Any = GPT2Model(config)
        self.width: int = self.network.config.n_embd
        self._split = frozen_layers
        if frozen_layers or adapter_rank:
            self.network.requires_grad_(False)
            self.network.ln_f.requires_grad_(True)
        for block in self.network.h[frozen_layers:]:
            if not adapter_rank:
                block.requires_grad_(True)
                continue
            for name in ("attn.c_attn", "attn.c_proj", "mlp.c_fc", "mlp.c_proj"):
                block.set_submodule(name, _Adapted(block.get_submodule(name), adapter_rank))

    @property
    def token_table(self) -> Tensor:
        table: Tensor = self.network.wte.weight
        return table

    def load_pretrained(self, folder: Path, token_ids: Sequence[int]) -> None:
        given = load_transformers(folder, "GPT2Model").state_dict()
        given["wte.weight"] = given["wte.weight"][list(token_ids)]
        for name, weights in self.network.state_dict().items():
            if not name.endswith((".down.weight", ".up.weight")):
                weights.copy_(given[name.replace(".frozen", "")])

    def train(self, mode: bool = True) -> Self:
        super().train(mode)
        self.network.h[: self._split].eval()  # no dropout in states that are cached
        return self

    def lower_step(self, tokens: Tensor, position: int, past: Past) -> tuple[Tensor, Past]:
        """Turns tokens (rows,) into states (rows, width)."""
        return self._step(
            self.network.h[: self._split], self._embed(tokens[:, None], position), past
        )

    def upper_step(self, states: Tensor, past: Past) -> tuple[Tensor, Past]:
        """Takes states of (rows, width), and returns the same shape."""
        outputs, past = self._step(self.network.h[self._split :], states[:, None], past)
        return self.network.ln_f(outputs), past

    def lower(self, captions: Captions) -> Tensor:
        """Returns the states below the conditioning, (captions, longest, width)."""
        inputs = captions.tokens[:, :-1]
        if not self._split:
            return self._embed(inputs)
        cache = _cache_for((self._frozen_checksum, inputs.device))
        lengths = captions.lengths.tolist()
        keys = [tuple(row[:length]) for row, length in zip(inputs.tolist(), lengths, strict=True)]
        states = {key: cache[key] for key in keys if key in cache}
        if new := [row for row, key in enumerate(keys) if key not in states]:
            with torch.no_grad(), full_precision(inputs.device):
                blocks = self.network.h[: self._split]
                computed = self._whole(blocks, self._embed(inputs[new]), captions.lengths[new])
            for row, values in zip(new, computed, strict=True):
                states[keys[row]] = state = values[: lengths[row]].clone()
                if cache.size_bytes < _MOST_CACHED_BYTES:
                    cache[keys[row]] = state
                    cache.size_bytes += state.nbytes
        return nn.utils.rnn.pad_sequence([states[key] for key in keys], batch_first=True)

    def upper(self, states: Tensor, lengths: Tensor) -> Tensor:
        """Takes (rows, longest, width), longest first, and returns the same shape."""
        outputs: Tensor = self.network.ln_f(
            self._whole(self.network.h[self._split :], states, lengths)
        )
        return outputs

    def logits(self, outputs: Tensor) -> Tensor:
        # GPT-2's logits lie around −100, where bf16 can't tell likely words apart.
        with full_precision(outputs.device):
            return nn.functional.linear(outputs.float(), self.token_table)

    @functools.cached_property
    def _frozen_checksum(self) -> tuple[int, ...]:
        """It is first asked for once the weights are loaded."""
        frozen = nn.ModuleList([self.network.wte, self.network.wpe, self.network.h[: self._split]])
        return tuple(zlib.crc32(p.cpu().contiguous().numpy().data) for p in frozen.parameters())

    def _embed(self, tokens: Tensor, start: int = 0) -> Tensor:
        positions = self.network.wpe.weight[start : start + tokens.shape[1]]
        embedded: Tensor = self.network.wte(tokens) + positions
        return embedded

    @staticmethod
    def _whole(blocks: Iterable[Any], states: Tensor, lengths: Tensor) -> Tensor:
        size, parts = _CAPTIONS_PER_PASS[states.device.type], []
        for flow, part_lengths in zip(states.split(size), lengths.split(size), strict=True):
            flow = flow[:, : int(part_lengths[0])]
            for block in blocks:
                flow = block(flow)
            parts.append(nn.functional.pad(flow, (0, 0, 0, states.shape[1] - flow.shape[1])))
        return torch.cat(parts)

    @staticmethod
    def _step(blocks: Iterable[Any], flow: Tensor, past: Past) -> tuple[Tensor, Past]:
        cache = DynamicCache(past)
        for block in blocks:
            flow = block(flow, cache)
        return flow[:, 0], [(keys, values) for keys, values, _ in cache]


def select_past(past: Past, rows: Tensor) -> Past:
    return [
        (None, None) if keys is None or values is None else (keys[rows], values[rows])
        for keys, values in past
    ]
