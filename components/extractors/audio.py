"""Audio networks from transformers: Whisper's encoder, and the Audio Spectrogram Transformer."""

import itertools
import math
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from components.base.errors import InputError
from components.base.lazy import lazy_imports
from components.data.feature_set import Stream
from components.data.span import Span
from components.extractors.inputs import Embed, Inputs, Stretch, step_count
from components.extractors.weights import load_transformers
from components.io.files import read_json
from components.media.sound import read_sound

with lazy_imports():
    from transformers import AutoConfig, AutoFeatureExtractor


_AST = "audio-spectrogram-transformer"
_AST_HOPS_PER_SECOND = 100


class SoundReader:
    """Both networks take a chunk of one fixed length. What they make of its padding is dropped."""

    def __init__(self, stream: Stream, folder: Path) -> None:
        config = _config(stream, folder)
        self._stream, self._width = stream, config.hidden_size
        self._extractor = AutoFeatureExtractor.from_pretrained(folder, trust_remote_code=False)
        self._rate = self._extractor.sampling_rate
        if config.model_type == _AST:
            self._chunk_samples = config.max_length * self._rate // _AST_HOPS_PER_SECOND
            self._outputs = _time_patches(config)
        else:
            self._chunk_samples = self._extractor.n_samples
            self._outputs = config.max_source_positions

    def __call__(self, video: Path, part: Span | None = None) -> Inputs:
        most = self._stream.option("count")
        chunks = read_sound(video, self._rate, self._chunk_samples, most, part)
        if not chunks:
            return Inputs(np.empty((0, self._width), np.float32), [])
        if len(chunks) > 1 and len(chunks[-1].samples) < self._rate / 4:
            chunks.pop()  # a codec's padding past the chunk's end isn't worth a pass of its own
        heard = sum(len(chunk.samples) for chunk in chunks)
        stretches, seconds = [], []
        for row, (start, samples) in enumerate(chunks):
            outputs = math.ceil(self._outputs * len(samples) / self._chunk_samples)
            share = 1 + (most - len(chunks)) * len(samples) // heard
            duration = len(samples) / self._rate
            steps = step_count(duration, self._stream.option("seconds"), min(share, outputs))
            edges = [outputs * step // steps for step in range(steps + 1)]
            stretches += [Stretch(row, *pair) for pair in itertools.pairwise(edges)]
            seconds += [start + duration * (step + 0.5) / steps for step in range(steps)]
        return Inputs(np.stack([self._spectrogram(c.samples) for c in chunks]), seconds, stretches)

    def _spectrogram(self, samples: Any) -> Any:
        samples = np.pad(samples, (0, max(0, self._rate // 10 - len(samples))))  # a whole window
        made = self._extractor(samples, sampling_rate=self._rate, return_tensors="np")
        return made[self._extractor.model_input_names[0]][0]


def load_audio(stream: Stream, folder: Path, device: torch.device) -> Embed:
    """Spectrograms -> (chunks, outputs over time, width)"""
    config, network = _config(stream, folder), load_transformers(folder, "AutoModel")
    encoder = (network if config.model_type == _AST else network.encoder).to(device)

    def embed(spectrograms: Tensor) -> Tensor:
        states: Tensor = encoder(spectrograms).last_hidden_state
        if config.model_type != _AST:
            return states
        # After two class tokens come the patches, one band of frequencies after another.
        return torch.unflatten(states[:, 2:], 1, (-1, _time_patches(config))).mean(1)

    return embed


def _time_patches(config: Any) -> int:
    return int((config.max_length - config.patch_size) // config.time_stride + 1)


def _config(stream: Stream, folder: Path) -> Any:
    if read_json(folder / "config.json").get("model_type") not in ("whisper", _AST):
        raise InputError(
            f"{stream.network} can't fill an audio stream. "
            "Name a Whisper or an AST, such as openai/whisper-base."
        )
    return AutoConfig.from_pretrained(folder, trust_remote_code=False)
