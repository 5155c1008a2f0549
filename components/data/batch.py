"""What a captioner is given."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import torch
from torch import Tensor
from torch.nn.utils.rnn import PackedSequence, pack_padded_sequence


class Steps(NamedTuple):
    """One stream of a batch of clips. What lies past a clip's length is arbitrary.

    A clip that lacks the stream, such as a silent one, has length 0.
    """

    values: Tensor  # (clips, steps, width)
    lengths: Tensor  # (clips,), on the CPU
    seconds: Tensor | None = None  # (clips, steps); published features have none

    def mask(self) -> Tensor:
        """Returns (clips, steps), which is true on real steps."""
        real = torch.arange(self.values.shape[1]) < self.lengths[:, None]
        return real.to(self.values.device, non_blocking=True)

    def times_of_first(self) -> list[float] | None:
        return None if self.seconds is None else self.seconds[0, : self.lengths[0]].tolist()


class Captions(NamedTuple):
    """A batch's captions as token ids, longest first. A clip may have several."""

    tokens: Tensor  # (captions, longest + 1): the start token, the words, the end token
    lengths: Tensor  # (captions,), on the CPU: tokens to predict
    clip_rows: Tensor  # (captions,): each one's clip in the batch

    def packed(self) -> tuple[PackedSequence, Tensor]:
        """Returns inputs and targets step by step, without the captions that have ended."""
        inputs = pack_padded_sequence(self.tokens[:, :-1], self.lengths, batch_first=True)
        targets = pack_padded_sequence(self.tokens[:, 1:], self.lengths, batch_first=True)
        return inputs, targets.data

    @classmethod
    def from_rows(
        cls, rows: Sequence[Sequence[int]], clips: Sequence[int], device: torch.device
    ) -> Self:
        """Takes rows in any order, each with its start and end token."""
        order = sorted(range(len(rows)), key=lambda row: -len(rows[row]))
        longest = len(rows[order[0]])
        tokens = [[*rows[row], *[0] * (longest - len(rows[row]))] for row in order]
        return cls(
            torch.tensor(tokens).to(device, non_blocking=True),
            torch.tensor([len(rows[row]) - 1 for row in order]),
            torch.tensor([clips[row] for row in order]).to(device, non_blocking=True),
        )

    def last_of(self, packed: Tensor) -> Tensor:
        """Takes (tokens, width) in packed order, and returns each caption's last, (captions,
        width).
        """
        rows_per_step = (self.lengths > torch.arange(int(self.lengths[0]))[:, None]).sum(1)
        starts = rows_per_step.cumsum(0) - rows_per_step
        places = starts[self.lengths - 1] + torch.arange(len(self.lengths))
        return packed.index_select(0, places.to(packed.device, non_blocking=True))


@dataclass(frozen=True)
class Batch:
    """Some clips' features, with a `Steps` for each stream."""

    clip_ids: Sequence[str]
    streams: dict[str, Steps]

    def only(self, rows: list[int]) -> "Batch":
        """Returns these of its clips."""
        streams = {
            name: Steps(values[rows], lengths[rows], None if seconds is None else seconds[rows])
            for name, (values, lengths, seconds) in self.streams.items()
        }
        return Batch([self.clip_ids[row] for row in rows], streams)


@dataclass(frozen=True)
class CaptionedBatch(Batch):
    """A batch with its captions. Only a loss gets these, so a search can't see references."""

    captions: Captions
    references: Sequence[Sequence[str]]  # all of each clip's captions, as text
    prompts: Sequence[str | None] = ()  # that each of `captions` answers, if the dataset has any
