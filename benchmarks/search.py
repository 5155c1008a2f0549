"""Beam search of multi-attention. Random weights never stop, so both write 9 words."""

import torch

from benchmarks.peers.plain import END
from benchmarks.synthetic import (
    DEVICE,
    own_model,
    plain_data,
    plain_model,
    random_clips,
    setting_of,
)
from benchmarks.timing import print_header, print_row, seconds
from components.decoding.config import DecodeConfig
from components.models.captioning import generate_captions

SEARCH = DecodeConfig(beam=5, max_words=9)


@torch.inference_mode()
def compare(size: str, count: int) -> None:
    setting = setting_of("multi-attention", size)
    model, plain, clips = (
        own_model(setting),
        plain_model(setting),
        random_clips(count, setting.shape),
    )
    model.tokenizer.never_generated = (*model.tokenizer.never_generated, END)
    [frames], _ = plain_data(clips, model.tokenizer)

    def plain_search(some: torch.Tensor) -> None:
        for clip in some:
            plain.eval().beam_search(clip, SEARCH.beam, SEARCH.max_words).tolist()

    plain_search(frames[:1])  # each warms up
    list(generate_captions(model, random_clips(1, setting.shape), SEARCH))
    ours = seconds(lambda: list(generate_captions(model, clips, SEARCH)), 3)
    theirs = seconds(lambda: plain_search(frames))
    print_row(f"Beam 5, {count} clips, {size} size", ours, "a clip at a time, no cache", theirs)


def main(_: object) -> None:
    print_header()
    for size, count in (("small", 140), ("paper", 16)):
        compare(size, 1000 if DEVICE.type == "cuda" else count)
