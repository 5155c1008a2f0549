"""A vision-language model's vision tower: from a frame to the tokens that its decoder reads."""

import inspect
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from PIL import Image
from torch import Tensor

from components.base.errors import InputError
from components.base.lazy import lazy_imports
from components.data.feature_set import Features
from components.extractors.chat import (
    conversation,
    is_chat_model,
    load_processor,
    load_vision_language,
    processed,
)
from components.extractors.inputs import Preprocess
from components.io.files import read_json

with lazy_imports():
    from torchvision.transforms.v2.functional import normalize


_USUAL_SIDE = 448  # for a model that takes pictures of any size


def load_square_processor(folder: Path) -> tuple[Any, int]:
    """Returns the processor, and the side of the square that every frame is squeezed into.

    With one size, every frame has equally many tokens.
    """
    if not is_chat_model(processor := load_processor(folder)):
        raise cannot_be_tuned(folder, "it has no chat template")
    pictures = processor.image_processor
    if tile := getattr(pictures, "max_image_size", None):
        pictures.size = type(pictures.size)(**tile)  # or it is first blown up to be cut into tiles
        return processor, tile["longest_edge"]
    sizes = (getattr(pictures, name, None) for name in ("crop_size", "size"))
    return processor, next((s["height"] for s in sizes if s and s.get("height")), _USUAL_SIDE)


def load_square_preprocess(folder: Path) -> Preprocess:
    side = load_square_processor(folder)[1]
    return lambda picture: torch.from_numpy(
        np.array(Image.fromarray(picture).resize((side, side), Image.Resampling.LANCZOS))
    )


def has_fast_path(folder: Path) -> bool:
    """Returns whether the model is of a family that is tuned for speed: SmolVLM or Idefics3."""
    config = read_json(folder / "config.json")
    decoder = config.get("text_config", {}).get("model_type", "llama")
    return config.get("model_type") in ("smolvlm", "idefics3") and decoder == "llama"


def cannot_be_tuned(folder: Path, reason: str) -> InputError:
    return InputError(
        f"The model in {folder} can caption, but can't be tuned, since {reason}. "
        "Name one such as SmolVLM, Qwen-VL or LLaVA."
    )


def tower_inputs(network: Any, inputs: Any) -> dict[str, Tensor]:
    """Returns those of a processor's results that the vision tower takes."""
    names = inspect.signature(network.base_model.get_image_features).parameters
    return {name: value for name, value in inputs.items() if name in names}


def visual_tokens(network: Any, inputs: Any) -> Tensor:
    """Returns (tokens, width). What Qwen3-VL adds at later layers lies beside each token."""
    found = network.base_model.get_image_features(**tower_inputs(network, inputs), return_dict=True)
    layers = [found.pooler_output, *(getattr(found, "deepstack_features", None) or ())]
    return torch.cat([torch.cat([p.flatten(0, -2) for p in layer]) for layer in layers], dim=1)


def token_features(tokens: NDArray[np.float32], seconds: list[float]) -> Features:
    """Takes (frames, tokens, width). Each token is a step, in half precision."""
    largest = np.finfo(np.float16).max
    values = tokens.reshape(-1, tokens.shape[2]).clip(-largest, largest).astype(np.float16)
    return Features(values, np.repeat(seconds, tokens.shape[1]).tolist())


def load_tunable(folder: Path) -> Any:
    network = load_vision_language(folder)
    takes_tokens = "mm_encoder_outputs" in inspect.signature(network.forward).parameters
    if network.config.is_encoder_decoder or not takes_tokens:
        raise cannot_be_tuned(folder, "it takes no stored visual tokens")
    return network


class VisionTower:
    def __init__(self, folder: Path, device: torch.device) -> None:
        self._processor, self._network = load_square_processor(folder)[0], load_tunable(folder)
        self._text = conversation(self._processor, 1, "")
        for unused in (self._network.get_decoder(), self._network.get_output_embeddings()):
            unused.to("meta")
        for part in self._network.base_model.children():
            if not any(weights.is_meta for weights in part.parameters()):
                part.to(device)
        self._device, self._has_fast_path = device, has_fast_path(folder)

    def __call__(self, pictures: Tensor) -> Tensor:
        """Turns pictures (pictures, side, side, 3) into (pictures, tokens, width)."""
        return (self._on_the_device if self._has_fast_path else self._by_the_processor)(pictures)

    def _on_the_device(self, pictures: Tensor) -> Tensor:
        """The processor would only normalise these, and on a CPU, which keeps a GPU waiting."""
        rule, base = self._processor.image_processor, self._network.base_model
        pixels = pictures.permute(0, 3, 1, 2) * rule.rescale_factor
        pixels = normalize(pixels, list(rule.image_mean), list(rule.image_std))
        tokens: Tensor = base.connector(base.vision_model(pixel_values=pixels).last_hidden_state)
        return tokens

    def _by_the_processor(self, pictures: Tensor) -> Tensor:
        each = [[Image.fromarray(picture)] for picture in pictures.cpu().numpy()]
        inputs = processed(self._processor, [self._text] * len(each), each).to(self._device)
        tokens = visual_tokens(self._network, inputs)
        return tokens.view(len(each), -1, tokens.shape[1])
