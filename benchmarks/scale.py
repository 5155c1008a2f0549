"""What `extract` itself costs for each clip: the clips are tiny, and the network trivial."""

import os
from pathlib import Path

import numpy as np
import timm
from timm.models._hub import save_for_hf

from benchmarks.timing import new_home, print_cells, process
from components.media.encode import write_video

DISTINCT_CLIPS, SIDE = 100, 32


def make_clips(folder: Path, count: int) -> None:
    random, rows = np.random.default_rng(0), ["video,caption"]
    for number in range(count):
        video = folder / f"{number // 1000}/{number}.mp4"
        video.parent.mkdir(parents=True, exist_ok=True)
        if number < DISTINCT_CLIPS:
            write_video(video, random.integers(0, 256, (4, SIDE, SIDE, 3), np.uint8), 4)
        else:
            os.link(folder / f"0/{number % DISTINCT_CLIPS}.mp4", video)
        rows.append(f"{number},a tiny clip")
    (folder / "captions.csv").write_text("\n".join(rows))


def make_set(folder: Path) -> Path:
    network = timm.create_model("test_resnet")
    network.pretrained_cfg["input_size"] = (3, SIDE, SIDE)
    save_for_hf(network, folder / "network", safe_serialization=True)
    text = (
        f"frames: {{method: uniform, count: 2}}\nstreams: {{image: {{network: {folder}/network}}}}"
    )
    (folder / "trivial.yaml").write_text(text)
    return folder / "trivial.yaml"


def main(_: object) -> None:
    print_cells("Clips", "`extract`", "A clip", "Driver's peak memory", "Rerun", header=True)
    for count in (10_000, 100_000):
        with new_home() as folder:
            make_clips(folder / "clips", count)
            extract = "reelcap", "extract", folder / "clips", "--features", make_set(folder)
            (first, _, peak), again = process(*extract, watch="self"), process(*extract).seconds
        each, memory = f"{1000 * first / count:.2f} ms", f"{peak / 1e9:.2f} GB"
        print_cells(f"{count:,}", f"{first:.0f} s", each, memory, f"{again:.1f} s")
