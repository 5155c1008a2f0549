"""What a captioner is given."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence


class Steps(NamedTuple):
    """One stream of a batch of clips. What lies past a clip's length is arbitrary."""

    values: Tensor  # (clips, steps, width)
    lengths: Tensor  # (clips,), on the CPU

    def mask(self) -> Tensor:
        """(clips, steps), true on real steps."""
        return (torch.arange(self.values.shape[1]) < self.lengths[:, None]).to(self.values.device)


class Captions(NamedTuple):
    """Several for each clip of the batch, longest first."""

    tokens: Tensor  # (captions, longest + 1): the start token, the words, the end token
    lengths: Tensor  # (captions,), on the CPU: tokens to predict
    clip_rows: Tensor  # (captions,): each one's clip in the batch

    def packed(self) -> tuple[PackedSequence, Tensor]:
        """Inputs and targets step by step, without the captions that have ended."""
        inputs = pack_padded_sequence(self.tokens[:, :-1], self.lengths, batch_first=True)
        targets = pack_padded_sequence(self.tokens[:, 1:], self.lengths, batch_first=True)
        return inputs, targets.data


@dataclass(frozen=True)
class Batch:
    clip_ids: Sequence[str]
    streams: dict[str, Steps]


@dataclass(frozen=True)
class CaptionedBatch(Batch):
    """Only a loss sees references, so a search can't."""

    captions: Captions
    references: Sequence[Sequence[str]]  # all of each clip's captions, as text
