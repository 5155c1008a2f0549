"""The fast path: a clip's frames and question are read once, for all its captions and draws."""

from collections.abc import Sequence
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from components.methods.vlm import tree_attention
from components.methods.vlm.chat_format import ChatFormat
from components.methods.vlm.reader import Answer, Reader
from components.methods.vlm.tree_attention import Layout, Memory, ranks


class _Rows(NamedTuple):
    clips: Tensor  # (rows,)
    sees: Tensor  # (rows, slots)
    memory: Memory
    count: int  # type: ignore[assignment]  # of clips

    def select(self, rows: Tensor) -> "_Rows":
        return self._replace(clips=self.clips[rows], sees=self.sees[rows])


class _Tree:
    """One clip's tokens. Captions that start alike share their first ones."""

    def __init__(self, question: list[int]) -> None:
        self.tokens, self.question_length = list(question), len(question)
        self._following: dict[tuple[int, int], int] = {}

    def add(self, caption: list[int]) -> list[int]:
        """Returns the slots that predict each of the caption's tokens, and then its end."""
        path = [self.question_length - 1]
        for token in caption:
            path.append(self._following.setdefault((path[-1], token), len(self.tokens)))
            if path[-1] == len(self.tokens):
                self.tokens.append(token)
        return path

    def sees(self, slots: int) -> Tensor:
        sees = np.tri(len(self.tokens), slots, dtype=bool)
        for (parent, _), slot in self._following.items():
            sees[slot, :slot] = sees[parent, :slot]
        return torch.from_numpy(sees)


def _shared_start(rows: list[list[int]]) -> list[int]:
    columns = takewhile(lambda column: len(set(column)) == 1, zip(*rows, strict=False))
    return [column[0] for column in columns]


class TreeReader(Reader):
    def __init__(self, network: Any, chat: ChatFormat, tokens_per_frame: int) -> None:
        super().__init__(network, chat, tokens_per_frame)
        network.get_decoder().set_attn_implementation(tree_attention.NAME)

    def start(self, clips: Sequence[Tensor]) -> tuple[Tensor, _Rows]:
        trees, memory = [_Tree(self._question_tokens(clip)) for clip in clips], Memory()
        hidden, sees = self._read(clips, trees, memory)
        last = torch.tensor([len(tree.tokens) for tree in trees]).cumsum(0) - 1
        rows = torch.arange(len(clips), device=hidden.device)
        return self._logits(hidden[last]), _Rows(rows, sees[last], memory, len(clips))

    def step(self, tokens: Tensor, state: _Rows) -> tuple[Tensor, _Rows]:
        own = torch.nn.functional.one_hot(ranks(state.clips)).bool()
        # Another state may have used the memory since this one did.
        gap = own.new_zeros(len(own), state.memory.slots - state.sees.shape[1])
        sees = torch.cat([state.sees, gap, own], dim=1)
        embedded = self.network.get_input_embeddings()(tokens)
        hidden = self._run(embedded, state.clips, sees, state.count, state.memory)
        return self._logits(hidden), state._replace(sees=sees)

    def forced(self, clips: Sequence[Tensor], captions: Sequence[Answer]) -> tuple[Tensor, Tensor]:
        asked: list[dict[str | None, list[int]]] = [{} for _ in clips]
        for clip, _, prompt in captions:
            if prompt not in asked[clip]:
                asked[clip][prompt] = self._question_tokens(clips[clip], prompt)
        trees = [
            _Tree(_shared_start([*own.values()] or [self._question_tokens(clip)]))
            for clip, own in zip(clips, asked, strict=True)
        ]
        paths = []
        for clip, tokens, prompt in captions:
            rest = asked[clip][prompt][trees[clip].question_length :]
            paths.append((clip, trees[clip].add(rest + tokens)[len(rest) :]))
        hidden, _ = self._read(clips, trees, None)
        starts = np.cumsum([0, *(len(tree.tokens) for tree in trees)])
        slots = [torch.tensor(path) + int(starts[clip]) for clip, path in paths]
        padded = pad_sequence(slots, True, int(slots[0][0])).to(hidden.device)
        needed, rows = padded.unique(return_inverse=True)
        return self._logits(hidden[needed]), rows

    def _question_tokens(self, clip: Tensor, prompt: str | None = None) -> list[int]:
        return list(self.question(clip, prompt)["input_ids"][0].tolist())

    def _read(
        self, clips: Sequence[Tensor], trees: list[_Tree], memory: Memory | None
    ) -> tuple[Tensor, Tensor]:
        device, sizes = clips[0].device, [len(tree.tokens) for tree in trees]
        tokens = torch.tensor([token for tree in trees for token in tree.tokens], device=device)
        is_visual = tokens == self.network.config.image_token_id
        embedded = self.network.get_input_embeddings()(tokens)
        embedded = embedded.masked_scatter(is_visual[:, None], torch.cat(list(clips)))
        sees = torch.cat([tree.sees(max(sizes)) for tree in trees]).to(device)
        owners = torch.repeat_interleave(torch.tensor(sizes)).to(device)
        return self._run(embedded, owners, sees, len(clips), memory), sees

    def _run(
        self, embedded: Tensor, owners: Tensor, sees: Tensor, count: int, memory: Memory | None
    ) -> Tensor:
        found = self.network.get_decoder()(
            inputs_embeds=embedded[None],
            position_ids=sees.sum(1)[None] - 1,
            use_cache=False,
            layout=Layout.of_tokens(owners, sees, count, memory),
        )
        if memory:
            memory.slots = sees.shape[1]
        hidden: Tensor = found.last_hidden_state[0]
        return hidden

    def _logits(self, hidden: Tensor) -> Tensor:
        logits: Tensor = self.network.get_output_embeddings()(hidden)
        return logits
