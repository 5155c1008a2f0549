"""SigLIP's cosines by OpenCV and transformers: NETWORK FEATURES.npz TABLE.csv search|check

It keeps the mean of each video's even frames in FEATURES.npz, and reads it if that is there.
"""

import csv
import sys
from pathlib import Path

import numpy as np
import torch
from torch.nn.functional import normalize
from transformers import AutoModel, AutoProcessor

from benchmarks.peers.extract import even_frames


@torch.inference_mode()
def main(folder: str, kept: str, table: str, job: str) -> None:
    network, processor = AutoModel.from_pretrained(folder), AutoProcessor.from_pretrained(folder)
    with open(table, newline="") as file:
        videos, texts = zip(*list(csv.reader(file))[1:], strict=True)
    if not Path(kept).exists():
        pixels = (processor(images=even_frames(v), return_tensors="pt") for v in videos)
        means = [network.get_image_features(**own).pooler_output.mean(0) for own in pixels]
        np.savez(kept, means=normalize(torch.stack(means)).numpy())
    wanted = list(texts[:1] if job == "search" else texts)
    tokens = processor(text=wanted, padding="max_length", truncation=True, return_tensors="pt")
    vectors = normalize(network.get_text_features(**tokens).pooler_output).numpy()
    print((np.load(kept)["means"] * vectors).sum(1))


if __name__ == "__main__":
    main(*sys.argv[1:])
