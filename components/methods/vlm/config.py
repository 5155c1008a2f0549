"""The recipe fields of `vlm`."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from components.base.errors import InputError
from components.data.feature_set import FeatureSet, Stream
from components.data.frame_rule import FrameRule
from components.extractors.weights import network_folder, pinned_stream
from components.models.config import ModelConfig
from components.prompting.styles import Request, Style
from components.settings.base import bounded

STREAM = "tokens"


@dataclass(frozen=True)
class VlmConfig(ModelConfig):
    network: str = "HuggingFaceTB/SmolVLM2-500M-Video-Instruct"  # a hub id or a folder
    revision: str | None = None  # pinned when training starts
    style: Style | None = None
    prompt: str | None = None
    usual_prompt: str | None = None  # the commonest of the dataset's own, asked if `prompt` is none
    frames_apart: bool = False  # it sees one frame at a time, and their captions vote together
    rank: int = bounded(16, ge=0, le=1024)  # of LoRA; 0 is the model as it is, which can't train
    alpha: int = bounded(32, ge=1)  # the adapter's output is scaled by alpha / rank
    layers: tuple[str, ...] = ("q_proj", "k_proj", "v_proj", "o_proj", "down_proj")

    @property
    def request(self) -> Request:
        return Request(self.style, self.prompt or self.usual_prompt)

    @property
    def folder(self) -> Path:
        return network_folder(pinned_stream(self._stream, text=True))

    def resolved(self) -> Self:
        if not self.rank:
            raise InputError("model.rank=0 leaves nothing to train. Use `reelcap evaluate vlm`.")
        return self

    def pinned(self) -> Self:
        stream = pinned_stream(self._stream, text=True)
        return replace(self, network=str(stream.network), revision=stream.revision)

    def feature_set(self, features: FeatureSet) -> FeatureSet:
        if features.imported:
            raise InputError(
                f"{features.name} holds imported features, but vlm reads the videos' frames. "
                "Leave out --features."
            )
        given = features.streams.get(STREAM, self._stream)
        tokens = replace(self._stream, precision=given.precision)
        middle = FrameRule("uniform", 1) if self.frames_apart else None
        return replace(
            features, streams=features.streams | {STREAM: tokens}, training_frames=middle
        )

    @property
    def _stream(self) -> Stream:
        return Stream(self.network, self.revision, "tokens")
