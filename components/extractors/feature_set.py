"""A feature set: a frame-picking rule and named streams."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from components.keyframes.config import FrameRule
from components.settings import Settings, digest

# Raise this when the same pictures and network could give other features.
_EXTRACTOR_VERSION = 1


class Features(NamedTuple):
    """One clip's stream."""

    values: NDArray[np.float32]  # (steps, width)
    seconds: list[float] | None = None  # of each step; published features have none


@dataclass(frozen=True)
class Stream(Settings):
    network: str | None = None  # a Hugging Face id, a timm name or a folder
    revision: str | None = None  # pinned when the set is first used
    kind: Literal["image"] = "image"


@dataclass(frozen=True)
class FeatureSet(Settings):
    name: str
    streams: dict[str, Stream]
    frames: FrameRule = FrameRule()
    imported: bool = False

    def __post_init__(self) -> None:
        if not self.streams:
            raise ValueError("streams is empty. Add one, as in `image: {network: resnet18}`.")
        if not self.imported and not self.takes_video:
            raise ValueError("a stream has no network. Add one, as in `network: resnet18`.")

    @property
    def takes_video(self) -> bool:
        return all(stream.network for stream in self.streams.values())

    def key(self, stream: str) -> str:
        """Names a stream in the store. Sets that would compute the same features share it."""
        if self.imported:
            return digest(["imported", self.name, stream])
        return digest([self.streams[stream], self.frames.identity(), _EXTRACTOR_VERSION])
