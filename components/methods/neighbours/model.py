"""A baseline that learns nothing: the consensus of the nearest training clips' captions."""

import functools
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from components.data.batch import Batch
from components.data.candidate import Candidate
from components.data.loaded_clips import LoadedClips
from components.io.files import read_record, write_record
from components.metrics.expected_cider import ExpectedCider
from components.models.captioner import Captioner
from components.models.explanation import Explanation, Match
from components.models.state import State

FORMAT_VERSION = 1
_CAPTIONS = "captions.json"
_SHOWN = 3
_CERTAIN = 1e4  # as a logit


class BorrowedCaption(Captioner):
    """`encode` chooses a caption and `step` reads it out, so that every search finds that one."""

    def prepare(self, training: LoadedClips) -> None:
        super().prepare(training)
        assert self.neighbours
        by_id = dict(zip(training.ids, training.references, strict=True))
        self._captions = [list(by_id[id_]) for id_ in self.neighbours.ids]

    def save_files(self, folder: Path) -> None:
        super().save_files(folder)
        write_record(folder / _CAPTIONS, FORMAT_VERSION, {"by_clip": self._captions})

    def load_files(self, folder: Path) -> None:
        super().load_files(folder)
        stored = read_record(folder / _CAPTIONS, range(1, FORMAT_VERSION + 1), "Copy it again.")
        self._captions = stored["by_clip"]

    def encode(self, batch: Batch) -> State:
        best = (self.tokenizer.encode(ranked[0].sentence) for ranked in self._ranked(batch))
        end = self.tokenizer.end
        rows = [torch.tensor([*tokens, end]) for tokens in best]
        return State(unsaid=nn.utils.rnn.pad_sequence(rows, True, end).to(self.device))

    def step(self, tokens: Tensor, state: State) -> tuple[Tensor, State]:
        logits = _CERTAIN * nn.functional.one_hot(state.unsaid[:, 0], len(self.tokenizer))
        return logits, State(unsaid=state.unsaid.roll(-1, 1))

    def candidates(self, batch: Batch, config: Any, seed: int = 0) -> list[list[Candidate]]:
        known = self.tokenizer
        return [
            [Candidate(known.decode(known.encode(text)), vote) for text, vote in ranked]
            for ranked in self._ranked(batch)
        ]

    def explain(self, clip: Batch, tokens: Sequence[int], config: Any) -> Explanation:
        return Explanation({}, None, self._ranked(clip)[0][:_SHOWN])

    @property
    def device(self) -> torch.device:
        return self.standardise.scale.device

    def _ranked(self, batch: Batch) -> list[list[Match]]:
        """Each clip's candidates, by their expected CIDEr among its nearest clips' captions."""
        assert self.neighbours
        count, ranked = min(self.config.nearest, len(self._captions)), []
        for nearest in self.neighbours.cosines(batch).topk(count).indices.tolist():
            texts = list(dict.fromkeys(text for row in nearest for text in self._captions[row]))
            weights = np.bincount(nearest, minlength=len(self._captions)) / count
            votes = self._cider.against_clips(list(map(self.tokenizer.words_of, texts)), weights)
            ranked.append(
                [Match(texts[n], float(votes[n])) for n in np.argsort(-votes, stable=True)]
            )
        return ranked

    @functools.cached_property
    def _cider(self) -> ExpectedCider:
        words_of = self.tokenizer.words_of
        return ExpectedCider.from_captions([list(map(words_of, clip)) for clip in self._captions])
