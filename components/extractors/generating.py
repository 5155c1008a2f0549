"""Text about pictures from any image-text-to-text model, by transformers' own `generate`."""

from pathlib import Path
from typing import Any

import torch
from PIL import Image
from torch import Tensor

from components.base.lazy import lazy_imports
from components.extractors.chat import (
    conversation,
    is_chat_model,
    load_processor,
    load_vision_language,
    model_type,
    processed,
)

with lazy_imports():
    from transformers import AutoImageProcessor, AutoTokenizer


_TASK_PROMPTS = {"florence2": "<CAPTION>", "paligemma": "<image>caption en"}


class Generator:
    def __init__(self, folder: Path, device: torch.device, dtype: Any = "float32") -> None:
        self.network = load_vision_language(folder, dtype).to(device)
        self.tokenizer: Any = AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
        self._processor, self._task = load_processor(folder), _TASK_PROMPTS.get(model_type(folder))
        self.is_chat = is_chat_model(self._processor)  # the others take one picture, and no prompt
        if not (self.is_chat or self._task):
            self._processor = AutoImageProcessor.from_pretrained(folder, trust_remote_code=False)

    def inputs(self, groups: list[list[Image.Image]], prompt: str) -> Any:
        """Takes groups of equally many pictures, all of one size."""
        if self.is_chat:
            text = conversation(self._processor, len(groups[0]), prompt)
            inputs = processed(self._processor, [text] * len(groups), groups)
        else:
            task = {"text": [self._task] * len(groups)} if self._task else {}
            middles = [group[len(group) // 2] for group in groups]
            inputs = self._processor(images=middles, return_tensors="pt", **task)
        return inputs.to(self.network.device, self.network.dtype)

    def answer_start(self, inputs: Any) -> int:
        """Returns how many tokens of the question `generate` repeats."""
        repeats = "input_ids" in inputs and not self.network.config.is_encoder_decoder
        return int(inputs["input_ids"].shape[1]) if repeats else 0

    def texts(self, tokens: Tensor) -> list[str]:
        return [t.strip() for t in self.tokenizer.batch_decode(tokens, skip_special_tokens=True)]
