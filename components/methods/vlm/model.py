"""A pretrained vision-language model as a captioner. Only its adapter is its own."""

import copy
import math
from collections.abc import Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, nullcontext
from itertools import groupby, starmap, zip_longest
from pathlib import Path
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pack_padded_sequence

from components.data.batch import Batch, CaptionedBatch, Captions, Steps
from components.data.candidate import Candidate
from components.data.feature_set import Stream
from components.data.loaded_clips import LoadedClips
from components.decoding.consensus import by_consensus
from components.decoding.neighbours import Neighbours
from components.decoding.search import DecodeState, Ranked, ranked_beams
from components.extractors.running import precision_for
from components.hardware.devices import (
    autocast,
    best_device,
    full_precision,
    wants_full_precision,
)
from components.methods.vlm.chat_format import ChatFormat
from components.methods.vlm.config import STREAM, VlmConfig
from components.methods.vlm.loading import load_adapter, load_reader, save_adapter
from components.methods.vlm.reader import Answer
from components.models.captioner import Captioner
from components.prompting.config import PromptedDecode
from components.prompting.endings import has_run_on, whole_text
from components.text.vocabulary import Tokenizer

# Keys and values of so many tokens take 330 MB in SmolVLM2-500M.
_TOKENS_PER_BATCH = {"cpu": 4000, "cuda": 64_000}
_USUAL_SHARE_OF_THE_LIMIT = 0.25  # that a draw reaches
_STEPS_BETWEEN_CHECKS = 4


class _Seen(NamedTuple):
    """The state before the question is read, which training reads along with the captions."""

    clips: list[Tensor]
    rows: Tensor

    def select(self, rows: Tensor) -> "_Seen":
        return _Seen(self.clips, self.rows[rows])


class _Writing(NamedTuple):
    reading: DecodeState
    written: Tensor  # (rows, tokens)

    def select(self, rows: Tensor) -> "_Writing":
        return _Writing(self.reading.select(rows), self.written[rows])


class VisionLanguage(Captioner):
    Config, Decode = VlmConfig, PromptedDecode

    def __init__(self, config: VlmConfig, widths: dict[str, int], tokenizer: Any) -> None:
        super().__init__(config, widths, tokenizer)
        self._precision = precision_for(Stream(config.network), best_device())
        self._reader = load_reader(config, tokenizer, self._precision)
        self.network = self._reader.network
        self.register_state_dict_post_hook(_without_the_base)  # type: ignore[no-untyped-call]
        self.register_load_state_dict_post_hook(_forgive_the_base)  # type: ignore[no-untyped-call]

    @classmethod
    def make_tokenizer(
        cls, config: Any, sentences: Iterable[str], inherited: Tokenizer | None = None
    ) -> Tokenizer:
        return ChatFormat(config)

    @classmethod
    def load_tokenizer(cls, folder: Path, config: Any) -> Tokenizer:
        return ChatFormat(config)

    def prepare(self, training: LoadedClips) -> None:
        if self.config.neighbours:
            most = self.config.neighbours
            self.neighbours = Neighbours.from_clips(training, most, self.tokenizer)

    def encode(self, batch: Batch) -> _Seen:
        values, lengths, _ = batch.streams[STREAM]
        clips = [clip[:length] for clip, length in zip(values, lengths.tolist(), strict=True)]
        if self.config.frames_apart:
            frames = [clip.split(self._reader.tokens_per_frame) for clip in clips]
            clips = [own[len(own) // 2] for own in frames]
        return _Seen(clips, torch.arange(len(clips), device=values.device))

    def step(self, tokens: Tensor, state: _Seen | _Writing) -> tuple[Tensor, _Writing]:
        with self._arithmetic():
            if isinstance(state, _Seen):
                logits, reading = self._reader.start(state.clips)
                logits, reading = logits[state.rows], reading.select(state.rows)
                written = tokens.new_empty(len(tokens), 0)
            else:
                logits, reading = self._reader.step(tokens, state.reading)
                written = torch.cat([state.written, tokens[:, None]], dim=1)
        logits = logits[:, : len(self.tokenizer)]  # some pad their vocabulary
        if written.shape[1] % _STEPS_BETWEEN_CHECKS == _STEPS_BETWEEN_CHECKS - 1:
            self._end_those_that_ran_on(logits, written)
        return logits, _Writing(reading, written)

    def loss(self, batch: CaptionedBatch) -> Tensor:
        """Each caption follows its own prompt, unless the recipe sets one for all."""
        prompts = () if self.config.prompt else batch.prompts
        logits = self.teacher_forced(self.encode(batch), batch.captions, prompts)
        return self.cross_entropy(logits, batch.captions.packed()[1])

    def teacher_forced(
        self, state: _Seen, captions: Captions, prompts: Sequence[str | None] = ()
    ) -> Tensor:
        clips, lengths = state.rows[captions.clip_rows].tolist(), captions.lengths.tolist()
        rows = [row[1:n] for row, n in zip(captions.tokens.tolist(), lengths, strict=True)]
        answers = list(starmap(Answer, zip_longest(clips, rows, prompts)))
        with self._arithmetic():
            logits, places = self._reader.forced(state.clips, answers)
        order = pack_padded_sequence(places, captions.lengths, batch_first=True).data
        return logits[:, : len(self.tokenizer)].index_select(0, order)

    def captions(self, batch: Batch, config: PromptedDecode, seed: int = 0) -> list[str]:
        return [self._text(own[0][0], config) for own in self._ranked(batch, config, seed)]

    def candidates(
        self, batch: Batch, config: PromptedDecode, seed: int = 0
    ) -> list[list[Candidate]]:
        return [
            [Candidate(self._text(tokens, config), score) for tokens, score in ranked]
            for ranked in self._ranked(batch, config, seed)
        ]

    def save_weights(self, path: Path) -> None:
        save_adapter(self.network, path.parent)

    def load_weights(self, path: Path) -> None:
        load_adapter(self.network, path.parent)

    def __reduce__(self) -> tuple[Any, ...]:
        """A worker reads the base from its own cache, and is sent only what was learned."""
        made = self.config, self.widths, self.tokenizer
        return _rebuilt, (made, self.state_dict(), self.neighbours)

    def __deepcopy__(self, copies: dict[int, Any]) -> "VisionLanguage":
        copies[id(self)] = twin = object.__new__(type(self))
        vars(twin).update(copy.deepcopy(vars(self), copies))
        return twin

    def _ranked(self, batch: Batch, config: PromptedDecode, seed: int) -> list[Ranked]:
        found: dict[int, Ranked] = {}
        with full_precision(self.device) if config.precision == "fp32" else nullcontext():
            for rows in self._groups(batch.streams[STREAM], config):
                part = batch.only(rows)
                if config.samples:
                    ranked = list(by_consensus(self, part, config, seed, self._views(part)))
                else:
                    ranked = ranked_beams(self, self.encode(part), len(rows), config)
                found.update(zip(rows, ranked, strict=True))
        return [found[clip] for clip in range(len(found))]

    def _text(self, tokens: list[int], config: PromptedDecode) -> str:
        # A tuned model writes as it was taught.
        finish = whole_text if self.config.rank else self.config.request.caption_from
        return finish(self.tokenizer.decode(tokens), len(tokens) >= config.max_words)

    def _arithmetic(self) -> AbstractContextManager[Any]:
        is_halved = self._precision == "bf16" and not wants_full_precision()
        return autocast(self.device, True) if is_halved else nullcontext()

    def _views(self, batch: Batch) -> list[Batch]:
        """Takes clips with equally many frames, and returns a batch for each frame seen apart."""
        if not self.config.frames_apart:
            return []
        values, lengths, _ = batch.streams[STREAM]
        frames = values[:, : int(lengths[0])].split(size := self._reader.tokens_per_frame, dim=1)
        sizes = torch.full_like(lengths, size)
        return [Batch(batch.clip_ids, {STREAM: Steps(frame, sizes)}) for frame in frames]

    def _groups(self, steps: Steps, config: PromptedDecode) -> Iterator[list[int]]:
        """Yields clips with equally many frames, as many at a time as memory allows."""
        lengths = steps.lengths.tolist()
        order = sorted(range(len(lengths)), key=lengths.__getitem__)
        for length, alike in groupby(order, lengths.__getitem__):
            group = list(alike)
            passes = length // self._reader.tokens_per_frame if self.config.frames_apart else 1
            rows = max(1.0, (config.samples / passes or config.beam) * _USUAL_SHARE_OF_THE_LIMIT)
            tokens = length // passes + math.ceil(rows * config.max_words)
            most = max(1, _TOKENS_PER_BATCH[self.device.type] // tokens)
            size = math.ceil(len(group) / math.ceil(len(group) / most))
            yield from (group[start : start + size] for start in range(0, len(group), size))

    def _end_those_that_ran_on(self, logits: Tensor, written: Tensor) -> None:
        one_sentence = not self.config.rank and self.config.request.is_one_sentence
        texts = map(self.tokenizer.decode, written.tolist())
        if rows := [row for row, text in enumerate(texts) if has_run_on(text, one_sentence)]:
            logits[rows] = -torch.inf
            logits[rows, self.tokenizer.end] = 0


def _rebuilt(made: Any, weights: dict[str, Tensor], neighbours: Neighbours | None) -> Captioner:
    model = VisionLanguage(*made)
    model.load_state_dict(weights)
    model.neighbours = neighbours
    return model.eval()


def _is_of_the_base(name: str) -> bool:
    return "network." in name and ".lora_" not in name


def _without_the_base(_model: Any, state: dict[str, Any], *_: Any) -> None:
    for name in list(filter(_is_of_the_base, state)):
        del state[name]


def _forgive_the_base(_model: Any, found: Any) -> None:
    found.missing_keys[:] = [name for name in found.missing_keys if not _is_of_the_base(name)]
