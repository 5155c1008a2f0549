"""The network stage of `extract`: SigLIP base with random weights, on prepared images."""

import numpy as np
import torch
from transformers import SiglipVisionConfig, SiglipVisionModel

from benchmarks.samples import SIGLIP
from benchmarks.timing import Work, print_header, print_rates, seconds
from components.data.feature_set import Stream
from components.extractors.running import NetworkRunner, precision_for
from components.hardware.devices import best_device

FRAMES = 8


def main(_: object) -> None:
    device = best_device()
    network = SiglipVisionModel(SiglipVisionConfig()).eval().to(device)
    shape = 512 if device.type == "cuda" else 4, FRAMES, 3, 224, 224
    clips = list(np.random.default_rng(0).standard_normal(shape, np.float32))

    def embed(images: torch.Tensor) -> torch.Tensor:
        return network(pixel_values=images).pooler_output

    @torch.inference_mode()
    def plain() -> None:
        for clip in clips:
            embed(torch.from_numpy(clip).to(device)).cpu()

    def rate(work: Work) -> float:
        work()
        return FRAMES * len(clips) / seconds(work, 2)

    precision, theirs = precision_for(Stream(SIGLIP), device), rate(plain)
    runner, peer = NetworkRunner(embed, device, precision), "fp32, a clip a batch"
    print_header()
    print_rates(f"Images, in {precision}", rate(lambda: runner(clips)), peer, theirs)
    if device.type == "cuda":
        runner.compile()
        print_rates("The same, compiled", rate(lambda: runner(clips)), peer, theirs)
