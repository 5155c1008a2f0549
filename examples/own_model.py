"""Defines a captioner outside reelcap, sweeps it against `stacked-lstm`, and prints the table.

    python examples/own_model.py DATASET [FEATURES]

With no clips at hand, run `reelcap demo`, and then give `~/.reelcap/demo resnet18`.
"""

import sys
from dataclasses import dataclass

from torch import nn

import reelcap


class MeanGRU(reelcap.Captioner):
    """A GRU that starts from the mean of a clip's features."""

    @dataclass(frozen=True)
    class Config(reelcap.ModelConfig):
        width: int = 128

    def __init__(self, config, widths, tokenizer):
        super().__init__(config, widths, tokenizer)
        self.project = nn.Linear(sum(widths.values()), config.width)
        self.words = nn.Embedding(len(tokenizer), config.width)
        self.cell = nn.GRUCell(config.width, config.width)
        self.output = nn.Linear(config.width, len(tokenizer))

    def encode(self, batch):
        frames = reelcap.join_streams(self.standardise(batch.streams))
        clip = self.project(reelcap.mean_over_steps(frames))
        return reelcap.State(clip=clip, hidden=clip.tanh())

    def step(self, tokens, state):
        hidden = self.cell(self.words(tokens) + state.clip, state.hidden)
        return self.output(hidden), reelcap.State(clip=state.clip, hidden=hidden)


def main(dataset, features="siglip"):
    study = {
        "name": "mine",
        "grid": {"recipe": [MeanGRU, "stacked-lstm"]},
        "settings": {"train.epochs": 10, "decode.beam": 5},  # the same for both
    }
    sweep = reelcap.sweep(study, dataset, features=features, size="small")
    print(sweep.table[["recipe", "val CIDEr", "test CIDEr"]].to_string(index=False))


if __name__ == "__main__":
    main(*sys.argv[1:])
