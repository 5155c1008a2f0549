"""transformers as its examples use it: NETWORK DTYPE PROMPT MOST_TOKENS VIDEO...

It is shown what reelcap shows it, the middle frame untiled, and stops after one sentence too.
"""

import json
import sys
import time
from collections.abc import Sequence
from typing import Any

import torch
from PIL import Image
from transformers import AutoModelForImageTextToText, AutoProcessor

from benchmarks.peers.extract import even_frames

BATCH, SIDE = 8, 512


Video = str | Image.Image  # a file, or the frame that was taken from one


def middle_frame(video: Video) -> Image.Image:
    if isinstance(video, Image.Image):
        return video
    [frame] = even_frames(video, 1)
    return Image.fromarray(frame).resize((SIDE, SIDE), Image.Resampling.LANCZOS)


def load(folder: str, dtype: str) -> tuple[Any, Any]:
    processor = AutoProcessor.from_pretrained(folder)
    processor.image_processor.do_image_splitting = False
    processor.image_processor.size = type(processor.image_processor.size)(longest_edge=SIDE)
    network = AutoModelForImageTextToText.from_pretrained(folder, dtype=dtype)
    return processor, network.to("cuda" if torch.cuda.is_available() else "cpu")


def question(processor: Any, prompt: str) -> str:
    content = [{"type": "image"}, {"type": "text", "text": prompt}]
    turns = [{"role": "user", "content": content}]
    return str(processor.apply_chat_template(turns, add_generation_prompt=True))


def inputs_of(processor: Any, texts: list[str], videos: Sequence[Video]) -> Any:
    pictures = [[middle_frame(video)] for video in videos]
    return processor(text=texts, images=pictures, padding=True, return_tensors="pt")


@torch.inference_mode()
def captions(
    processor: Any, network: Any, prompt: str, most: int, videos: Sequence[Video]
) -> list[str]:
    ends = processor.tokenizer.convert_tokens_to_ids(["<end_of_utterance>", ".", '."'])
    found = []
    for start in range(0, len(videos), BATCH):
        batch = videos[start : start + BATCH]
        inputs = inputs_of(processor, [question(processor, prompt)] * len(batch), batch)
        inputs = inputs.to(network.device, network.dtype)
        written = network.generate(
            **inputs, max_new_tokens=most, do_sample=False, eos_token_id=ends
        )
        answers = written[:, inputs["input_ids"].shape[1] :]
        found += processor.batch_decode(answers, skip_special_tokens=True)
    return found


def tuning_rate(folder: str, dtype: str, config: Any, examples: list[tuple[Video, str]]) -> float:
    """Captions a second of a plain LoRA loop, on (video, caption) pairs. One step warms it up."""
    import peft  # here, so that it is no part of the time to caption

    processor, network = load(folder, dtype)
    processor.tokenizer.padding_side = "right"
    layers = rf".*text_model\..*\.({'|'.join(config.layers)})"
    lora = peft.LoraConfig(r=config.rank, lora_alpha=config.alpha, target_modules=layers)
    network = peft.get_peft_model(network, lora)
    optimizer = torch.optim.AdamW([p for p in network.parameters() if p.requires_grad], 4e-4)
    asked, ends = question(processor, config.request.rule.prompt), []
    length = inputs_of(processor, [asked], [examples[0][0]])["input_ids"].shape[1]
    for start in range(0, len(examples), BATCH):
        videos, answers = zip(*examples[start : start + BATCH], strict=True)
        texts = [f"{asked} {answer}<end_of_utterance>" for answer in answers]
        inputs = inputs_of(processor, texts, videos).to(network.device, getattr(torch, dtype))
        labels = inputs["input_ids"].masked_fill(inputs["attention_mask"] == 0, -100)
        labels[:, :length] = -100
        (loss := network(**inputs, labels=labels).loss).backward()
        optimizer.step()
        optimizer.zero_grad()
        loss.item()  # which waits for a GPU
        ends.append(time.perf_counter())
    return (len(examples) - BATCH) / (ends[-1] - ends[0])


if __name__ == "__main__":
    folder, dtype, prompt, most, *videos = sys.argv[1:]
    loaded = load(folder, dtype)
    started = time.perf_counter()
    written = captions(*loaded, prompt, int(most), videos)
    print(json.dumps({"captions": written, "seconds": time.perf_counter() - started}))
