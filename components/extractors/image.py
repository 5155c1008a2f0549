"""Image networks from timm and transformers, each with its own preprocessing."""

from pathlib import Path
from typing import Any

import torch
from torch import Tensor

from components.base.errors import InputError
from components.base.lazy import lazy_imports
from components.extractors.inputs import Embed, Preprocess
from components.extractors.weights import load_transformers
from components.io.files import read_json

with lazy_imports():
    import timm
    from PIL import Image
    from timm.data.config import resolve_data_config
    from timm.data.transforms_factory import create_transform
    from transformers import AutoImageProcessor


def load_preprocess(folder: Path) -> Preprocess:
    config = read_json(folder / "config.json")
    if _is_timm(config):
        settings = resolve_data_config(pretrained_cfg=config["pretrained_cfg"])
        transform = create_transform(**settings)
        return lambda picture: transform(Image.fromarray(picture))

    try:
        processor = AutoImageProcessor.from_pretrained(folder, trust_remote_code=False)
    except (OSError, ValueError):
        raise InputError(f"{folder} has no image preprocessing. Name an image network.") from None
    # The layout is stated, or a picture 3 pixels high would be read as channels first.
    options = {"return_tensors": "pt", "input_data_format": "channels_last"}
    # A video network's processor adds an axis of frames.
    return lambda picture: processor(picture, **options)["pixel_values"].flatten(0, -4)[0]


def load_embed(folder: Path, device: torch.device) -> Embed:
    is_timm = _is_timm(read_json(folder / "config.json"))
    return _load_timm(folder, device) if is_timm else _load_transformers(folder, device)


def _is_timm(config: dict[str, Any]) -> bool:
    return "pretrained_cfg" in config


def _load_timm(folder: Path, device: torch.device) -> Embed:
    network: Any = timm.create_model(f"local-dir:{folder}", pretrained=True, num_classes=0)
    network.eval().to(device, memory_format=torch.channels_last)
    return lambda images: network(images.contiguous(memory_format=torch.channels_last))


def _load_transformers(folder: Path, device: torch.device) -> Embed:
    # A classifier's checkpoint has no pooler.
    network = load_transformers(folder, "AutoModel", may_lack=("pooler.",))
    if hasattr(network, "text_model"):
        del network.text_model
    network.to(device)
    forward = getattr(network, "get_image_features", network)

    def embed(images: Tensor) -> Tensor:
        output = forward(pixel_values=images)
        pooled = output if isinstance(output, Tensor) else getattr(output, "pooler_output", None)
        return (
            output.last_hidden_state[:, 0]
            if network.lacking or pooled is None
            else pooled.flatten(1)
        )

    return embed
