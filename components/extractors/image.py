"""Image networks from timm and transformers, each with its own preprocessing."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch
from numpy.typing import NDArray
from torch import Tensor

from components.errors import InputError
from components.files import read_json

Preprocess = Callable[[NDArray[Any]], Tensor]  # (height, width, 3) uint8 -> (3, side, side)
Embed = Callable[[Tensor], Tensor]  # (images, 3, side, side) -> (images, width)


def load_preprocess(folder: Path) -> Preprocess:
    config = read_json(folder / "config.json")
    if _is_timm(config):
        from PIL import Image
        from timm.data.config import resolve_data_config
        from timm.data.transforms_factory import create_transform

        settings = resolve_data_config(pretrained_cfg=config["pretrained_cfg"])
        transform = create_transform(**settings)
        return lambda picture: transform(Image.fromarray(picture))

    from transformers import AutoImageProcessor

    try:
        processor = AutoImageProcessor.from_pretrained(folder, trust_remote_code=False)
    except (OSError, ValueError):
        raise InputError(f"{folder} has no image preprocessing. Name an image network.") from None
    # The layout is stated, or a picture 3 pixels high would be read as channels first.
    options = {"return_tensors": "pt", "input_data_format": "channels_last"}
    return lambda picture: processor(picture, **options)["pixel_values"][0]


def load_embed(folder: Path, device: torch.device) -> Embed:
    is_timm = _is_timm(read_json(folder / "config.json"))
    return _load_timm(folder, device) if is_timm else _load_transformers(folder, device)


def _is_timm(config: dict[str, Any]) -> bool:
    return "pretrained_cfg" in config


def _load_timm(folder: Path, device: torch.device) -> Embed:
    import timm

    network: Any = timm.create_model(f"local-dir:{folder}", pretrained=True, num_classes=0)
    network.eval().to(device, memory_format=torch.channels_last)
    return lambda images: network(images.contiguous(memory_format=torch.channels_last))


def _load_transformers(folder: Path, device: torch.device) -> Embed:
    from transformers import AutoModel, logging

    logging.set_verbosity_error()
    logging.disable_progress_bar()
    network, report = AutoModel.from_pretrained(
        folder,
        dtype=torch.float32,
        use_safetensors=True,
        trust_remote_code=False,
        output_loading_info=True,
    )
    # A classifier's checkpoint has no pooler, and transformers would fill in a random one.
    missing = sorted(report["missing_keys"])
    if untrained := [name for name in missing if not name.startswith("pooler.")]:
        raise InputError(f"{folder} has no weights for {untrained[0]}. Name a complete network.")
    if hasattr(network, "text_model"):
        del network.text_model
    network.eval().to(device)
    forward = getattr(network, "get_image_features", network)

    def embed(images: Tensor) -> Tensor:
        output = forward(pixel_values=images)
        pooled = output if isinstance(output, Tensor) else getattr(output, "pooler_output", None)
        return output.last_hidden_state[:, 0] if missing or pooled is None else pooled.flatten(1)

    return embed
