"""For each kind of stream: what reads its inputs from a video, and what runs its network."""

from pathlib import Path

import torch

from components.base.errors import InputError
from components.data.feature_set import Stream
from components.extractors.audio import SoundReader, load_audio
from components.extractors.descriptions import Describer, preprocess_for_describing
from components.extractors.image import load_embed, load_preprocess
from components.extractors.inputs import Embed
from components.extractors.motion import frames_per_window, load_motion, load_motion_preprocess
from components.extractors.objects import load_objects, load_objects_preprocess
from components.extractors.sampling import PictureReader
from components.extractors.torchvision_hub import torchvision_name
from components.extractors.visual_tokens import VisionTower, load_square_preprocess
from components.extractors.weights import network_folder

_PICTURE_SIZES = {"tokens": 6, "objects": 22, "descriptions": 2}
_SOUND_SIZE = 2


def load_reader(stream: Stream) -> PictureReader | SoundReader:
    folder = network_folder(stream)
    if stream.kind == "audio":
        return SoundReader(stream, folder)
    if window := _window(stream, folder):
        return PictureReader(stream, load_motion_preprocess(folder), window)
    if stream.kind == "descriptions":
        return PictureReader(stream, preprocess_for_describing)
    if stream.kind == "tokens":
        return PictureReader(stream, load_square_preprocess(folder))
    if stream.kind == "objects":
        return PictureReader(stream, load_objects_preprocess(folder))
    return PictureReader(stream, load_preprocess(folder))


def input_size(stream: Stream, frames: int) -> int:
    """Returns about the most that a clip's inputs take, counted in pictures of 224×224 in fp32."""
    if stream.kind == "audio":
        return _SOUND_SIZE + int(stream.option("count")) // 4
    if stream.kind in ("motion", "flow") and (window := frames_per_window(network_folder(stream))):
        return window * int(stream.option("count"))
    count: int = stream.option("count") if stream.takes_even_frames else frames
    return count * _PICTURE_SIZES.get(stream.kind, 1)


def load_network(stream: Stream, device: torch.device) -> Embed:
    folder = network_folder(stream)
    if stream.kind == "audio":
        return load_audio(stream, folder, device)
    if _window(stream, folder):
        return load_motion(folder, device)
    if stream.kind == "descriptions":
        return Describer(stream, folder, device)
    if stream.kind == "tokens":
        return VisionTower(folder, device)
    return (load_objects if stream.kind == "objects" else load_embed)(folder, device)


def _window(stream: Stream, folder: Path) -> int | None:
    """Refuses a network that doesn't suit the stream's kind."""
    window = frames_per_window(folder)
    if stream.kind == "motion" and not window:
        raise InputError(
            f"{stream.network} doesn't take video, so it can't fill a motion stream. Name one "
            "such as microsoft/xclip-base-patch32, or give the stream `kind: image`."
        )
    if window and stream.kind not in ("motion", "flow"):
        raise InputError(f"{stream.network} takes video. Give its stream `kind: motion`.")
    if not window and torchvision_name(folder) and stream.kind != "objects":
        raise InputError(f"{stream.network} is a detector. Give its stream `kind: objects`.")
    if not window and stream.kind == "flow" and (stream.count or stream.seconds):
        raise InputError(
            f"{stream.network} sees the flow at each picked frame, so the stream's count and "
            "seconds mean nothing. Leave them out, and set frames.count."
        )
    return window
