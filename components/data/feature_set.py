"""A feature set: a frame-picking rule and named streams."""

import re
from dataclasses import asdict, dataclass, field
from typing import Any, Literal, NamedTuple

from numpy.typing import NDArray

from components.base.digest import digest
from components.data.frame_rule import DECODER_VERSION, MOST_FRAMES, FrameRule
from components.settings.base import Settings, bounded

# Raise this when the same pictures and network could give other features.
_EXTRACTOR_VERSION = 1

Kind = Literal["image", "motion", "flow", "audio", "objects", "descriptions", "tokens"]
# The options that each kind takes, with their defaults.
_OPTIONS: dict[str, dict[str, Any]] = {
    "image": {"count": None},  # with one, it takes so many even frames in place of the set's
    "motion": {"count": 4, "seconds": 4.0, "keyframes": None},
    "flow": {"count": 4, "seconds": 4.0, "keyframes": None},
    "audio": {"count": 32, "seconds": 1.0},
    "objects": {},
    "descriptions": {"count": 5, "prompt": None, "word_vectors": None},
    "tokens": {},
}
_AUGMENTED_KINDS = ("image", "motion", "flow", "objects", "tokens")


class Features(NamedTuple):
    """One clip's stream. It has no steps where the clip lacks it."""

    values: NDArray[Any]  # (steps, width), in float32; visual tokens are in float16
    seconds: list[float] | None = None  # of each step; published features have none


def role_of(stream: str) -> str:
    """Returns the stream's role, which `ROLE`, `ROLE-2`, `ROLE-3` and so on have in common."""
    return re.sub(r"-\d$", "", stream)


def kind_for(stream: str) -> Any:
    """Returns what a stream is when its set doesn't say."""
    return role_of(stream) if role_of(stream) in _OPTIONS else "image"


@dataclass(frozen=True)
class Stream(Settings):
    network: str | None = None  # a Hugging Face id, a timm or torchvision name, or a folder
    revision: str | None = None  # pinned when the set is first used
    kind: Kind = "image"
    count: int | None = field(default=None, metadata={"ge": 1, "le": MOST_FRAMES})  # steps, at most
    seconds: float | None = field(default=None, metadata={"gt": 0})  # of a step, if count allows
    keyframes: bool | None = None  # its windows are made of the picked frames, in their order
    prompt: str | None = None
    word_vectors: str | None = None
    word_vectors_revision: str | None = None
    precision: Literal["fp32", "int8"] | None = None  # None: the fastest that keeps the features

    def __post_init__(self) -> None:
        for name in ("count", "seconds", "keyframes", "prompt", "word_vectors"):
            if getattr(self, name) is not None and name not in _OPTIONS[self.kind]:
                kinds = " or ".join(kind for kind, options in _OPTIONS.items() if name in options)
                raise ValueError(
                    f"{name} means nothing to a stream of kind {self.kind}. "
                    f"Leave it out, or give it to a stream of kind {kinds}."
                )

    def option(self, name: str) -> Any:
        return getattr(self, name) or _OPTIONS[self.kind][name]

    @property
    def uses_keyframes(self) -> bool:
        ignores_them = self.kind in ("motion", "audio") or self.takes_even_frames
        return bool(self.keyframes) or not ignores_them

    @property
    def takes_even_frames(self) -> bool:
        return self.kind == "image" and self.count is not None

    @property
    def may_be_absent(self) -> bool:
        return self.kind == "audio"

    def identity(self) -> dict[str, Any]:
        """Returns all that shapes its features."""
        names = ("network", "revision", "kind", "word_vectors_revision", "precision")
        given = {name: value for name, value in asdict(self).items() if name in names and value}
        is_plain_image = self.kind == "image" and not self.takes_even_frames
        options = {} if is_plain_image else {n: self.option(n) for n in _OPTIONS[self.kind]}
        if not self.keyframes:  # which stored features' keys don't mention
            options.pop("keyframes", None)
        return {"revision": None} | given | options


@dataclass(frozen=True)
class FeatureSet(Settings):
    name: str
    streams: dict[str, Stream]
    frames: FrameRule = FrameRule()
    imported: bool = False
    augment: int = bounded(0, ge=0, le=16)  # turned and cropped views of each training clip
    training_frames: FrameRule | None = None  # in place of `frames`, for training clips

    def __post_init__(self) -> None:
        if not self.streams:
            raise ValueError("streams is empty. Add one, as in `image: {network: resnet18}`.")
        if not self.imported and not self.takes_video:
            raise ValueError("a stream has no network. Add one, as in `network: resnet18`.")
        if self.augment and not self.views():
            raise ValueError(
                "augment means nothing without an image, motion, flow or objects stream. "
                "Add one, or set augment=0."
            )

    @property
    def takes_video(self) -> bool:
        return all(stream.network for stream in self.streams.values())

    def views(self) -> list[str]:
        """Returns the augmented copies of its streams, which are stored as `STREAM@1` and so on."""
        names = [name for name, stream in self.streams.items() if stream.kind in _AUGMENTED_KINDS]
        return [f"{name}@{view}" for view in range(1, self.augment + 1) for name in names]

    def source_of(self, stream: str) -> tuple[str, int]:
        """Returns the stream that this is a view of, and which view. The plain one is 0."""
        if stream in self.streams:
            return stream, 0
        name, _, view = stream.rpartition("@")
        return name, int(view)

    def key(self, stream: str) -> str:
        """Names a stream in the store. Sets that would compute the same features share it."""
        if self.imported:
            return digest(["imported", self.name, stream])
        name, view = self.source_of(stream)
        declared = self.streams[name]
        frames = self.frames.identity() if declared.uses_keyframes else {"decoder": DECODER_VERSION}
        return digest([declared.identity(), frames, _EXTRACTOR_VERSION, *([view] if view else [])])
