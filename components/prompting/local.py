"""The general path: any image-text-to-text model of transformers, run as its authors wrote it."""

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from components.base.errors import InputError
from components.extractors.chat import special_tokens
from components.extractors.generating import Generator
from components.hardware.devices import best_device, gains_from_bf16
from components.prompting.config import PromptedDecode
from components.prompting.endings import has_run_on
from components.prompting.styles import TOKENS_PER_WORD, Request

_CLIPS_PER_BATCH = 8


class LocalModel:
    def __init__(self, folder: Path, request: Request, decode: PromptedDecode, seed: int) -> None:
        device = best_device()
        is_halved = decode.precision == "auto" and gains_from_bf16(device)
        self._generator = Generator(folder, device, "bfloat16" if is_halved else "float32")
        self._request, self._decode, self._seed = request, decode, seed
        ends = np.ravel(self._generator.network.generation_config.eos_token_id).tolist()
        reserved = special_tokens(self._generator.tokenizer) if self._generator.is_chat else {}
        self._never_written = sorted(reserved.keys() - ends)
        if not self._generator.is_chat and (request.prompt or request.style == "detailed"):
            raise InputError(
                f"The model in {folder} has no chat template, so it takes no prompt or style. "
                "Leave them out, or name another model."
            )

    def __call__(self, clips: Sequence[list[Image.Image]]) -> Iterator[list[str]]:
        """Yields each clip's draws, or its one caption."""
        # Each clip draws from the seed, so that its caption doesn't depend on the others.
        size = 1 if self._decode.samples else _CLIPS_PER_BATCH
        for _, alike in groupby(clips, lambda pictures: [picture.size for picture in pictures]):
            group = list(alike)
            for start in range(0, len(group), size):
                captions = self._captions(group[start : start + size])
                yield from [captions] if self._decode.samples else ([one] for one in captions)

    @torch.inference_mode()
    def _captions(self, clips: list[list[Image.Image]]) -> list[str]:
        generator, request = self._generator, self._request
        inputs = generator.inputs(clips, request.rule.prompt)
        start, most = generator.answer_start(inputs), self._decode.max_words * TOKENS_PER_WORD

        def have_run_on(tokens: Tensor, *_: Any, **__: Any) -> Tensor:
            texts = generator.texts(tokens[:, start:])
            return tokens.new_tensor([has_run_on(t, request.is_one_sentence) for t in texts]).bool()

        with torch.random.fork_rng():
            torch.manual_seed(self._seed)
            written = generator.network.generate(
                **inputs,
                max_new_tokens=most,
                min_new_tokens=1,
                use_cache=True,
                stopping_criteria=[have_run_on],
                suppress_tokens=self._never_written or None,
                **self._search(),
            )[:, start:]
        ends = torch.tensor(generator.tokenizer.all_special_ids, device=written.device)
        is_cut_off = ~torch.isin(written[:, -1], ends) & (written.shape[1] >= most)
        return list(map(request.caption_from, generator.texts(written), is_cut_off.tolist()))

    def _search(self) -> dict[str, Any]:
        decode = self._decode
        if decode.samples:
            plain = {"top_k": 0, "top_p": 1.0, "num_beams": 1}
            drawn = {"temperature": decode.sample_temperature, "do_sample": True}
            return plain | drawn | {"num_return_sequences": decode.samples}
        penalty = {"length_penalty": decode.length_penalty} if decode.beam > 1 else {}
        return {"do_sample": False, "num_beams": decode.beam} | penalty
