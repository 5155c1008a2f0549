"""Video networks, which make one vector of a window of frames: transformers' and S3D."""

from pathlib import Path

import torch
from torch import Tensor

from components.extractors.image import load_preprocess
from components.extractors.inputs import Embed, Preprocess
from components.extractors.torchvision_hub import (
    load_torchvision,
    published_weights,
    torchvision_name,
)
from components.extractors.weights import load_transformers
from components.io.files import read_json

_S3D_FRAMES = 16


def frames_per_window(folder: Path) -> int | None:
    """Returns how many frames the network takes at once, or None if it doesn't take video."""
    if name := torchvision_name(folder):
        return _S3D_FRAMES if name == "s3d" else None
    config = read_json(folder / "config.json")
    if config.get("model_type") == "xclip":  # whose file leaves out what is at its default
        return int(config.get("vision_config", {}).get("num_frames", 8))
    frames: int | None = config.get("num_frames")
    return frames


def load_motion_preprocess(folder: Path) -> Preprocess:
    if not (name := torchvision_name(folder)):
        return load_preprocess(folder)
    transform = published_weights(name).transforms()
    return lambda picture: transform(torch.from_numpy(picture).permute(2, 0, 1)[None])[:, 0]


def load_motion(folder: Path, device: torch.device) -> Embed:
    """Returns a function from (windows, frames, 3, side, side) to (windows, width)."""
    if name := torchvision_name(folder):
        layers = load_torchvision(folder, name).features.to(device)
        return lambda windows: layers(windows.transpose(1, 2)).mean((2, 3, 4))
    network = load_transformers(folder, "AutoModel", may_lack=("pooler.",))
    if hasattr(network, "text_model"):
        del network.text_model
    network.to(device)

    def embed(windows: Tensor) -> Tensor:
        if hasattr(network, "get_video_features"):
            pooled: Tensor = network.get_video_features(pixel_values=windows).pooler_output
            return pooled
        states: Tensor = network(pixel_values=windows).last_hidden_state
        return states.mean(1)

    return embed
