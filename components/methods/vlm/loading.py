"""Loading the language model, with its adapter and the reader that suits it."""

import re
from pathlib import Path
from typing import Any

import torch
from torch import nn

from components.base.errors import InputError
from components.base.lazy import lazy_imports
from components.extractors.visual_tokens import (
    cannot_be_tuned,
    has_fast_path,
    load_tunable,
    visual_tokens,
)
from components.hardware.devices import Precision
from components.methods.vlm.chat_format import ChatFormat
from components.methods.vlm.config import VlmConfig
from components.methods.vlm.general_reader import GeneralReader
from components.methods.vlm.reader import Reader
from components.methods.vlm.tree_reader import TreeReader

with lazy_imports():
    import peft
    from safetensors.torch import load_file, save_file

    from components.int8.frozen import pack_frozen_layers


ADAPTER_FILE = "adapter_model.safetensors"


def load_reader(config: VlmConfig, chat: ChatFormat, precision: Precision) -> Reader:
    network, question = load_tunable(config.folder).requires_grad_(False), chat.question(1)
    per_frame = int((question["input_ids"] == getattr(network.config, "image_token_id", -1)).sum())
    if has_fast_path(config.folder):
        reader: Reader = TreeReader(network, chat, per_frame)
    else:
        _require_same_logits(reader := GeneralReader(network, chat, per_frame), question, config)
    # The tower's work is in the feature store.
    for name, part in list(network.base_model.named_children()):
        if part is network.get_encoder("image"):
            setattr(network.base_model, name, None)
    if precision == "int8":
        pack_frozen_layers(network)
    if config.rank:
        peft.inject_adapter_in_model(_lora_config(network, config), network)
    return reader


def save_adapter(network: Any, folder: Path) -> None:
    """Writes the two files from which peft alone loads it."""
    network.peft_config["default"].save_pretrained(str(folder))
    weights = peft.get_peft_model_state_dict(network, save_embedding_layers=False)
    named = {f"base_model.model.{name}": tensor.cpu() for name, tensor in weights.items()}
    save_file(named, folder / ADAPTER_FILE, {"format": "pt"})


def load_adapter(network: Any, folder: Path) -> None:
    stored = load_file(folder / ADAPTER_FILE)
    weights = {name.removeprefix("base_model.model."): tensor for name, tensor in stored.items()}
    found: Any = peft.set_peft_model_state_dict(network, weights)
    if found.unexpected_keys:
        raise RuntimeError("The adapter doesn't fit its base.")


def _lora_config(network: Any, config: VlmConfig) -> Any:
    names = {id(module): name for name, module in network.named_modules()}
    decoder = network.get_decoder()
    known = {n.rpartition(".")[2] for n, m in decoder.named_modules() if isinstance(m, nn.Linear)}
    if not (layers := sorted(known.intersection(config.layers))) or (
        config.layers != VlmConfig.layers and len(layers) < len(set(config.layers))
    ):
        raise InputError(
            f"model.layers names layers that {config.network} lacks. "
            f"Choose from: {', '.join(sorted(known))}."
        )
    # The vision tower has layers of the same names.
    pattern = rf"{re.escape(names[id(decoder)])}\..*\.({'|'.join(layers)})"
    is_on_hub = not Path(config.network).is_absolute()
    return peft.LoraConfig(
        r=config.rank,
        lora_alpha=config.alpha,
        target_modules=pattern,
        base_model_name_or_path=config.network,
        revision=config.revision if is_on_hub else None,
    )


@torch.no_grad()
def _require_same_logits(reader: Reader, question: Any, config: VlmConfig) -> None:
    """Of a family that we haven't met, checks that stored tokens give what its pixels do."""
    expected = reader.network(**question, logits_to_keep=1).logits[:, -1]
    try:
        found, _ = reader.start([visual_tokens(reader.network, question)])
    except (RuntimeError, ValueError, TypeError, AttributeError, ZeroDivisionError):
        found = None
    if found is None or not torch.allclose(found, expected, atol=1e-2):
        raise cannot_be_tuned(config.folder, "stored visual tokens don't give what its pixels do")
