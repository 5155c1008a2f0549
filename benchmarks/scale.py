"""python -m benchmarks.scale CLIP_COUNT...

What `extract` itself costs for each clip: the clips are tiny, and the network trivial.
"""

import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import numpy as np
import psutil
import timm
from timm.models._hub import save_for_hf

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


def seconds_and_peak_bytes(folder: Path, features: Path) -> tuple[float, int]:
    command = [sys.executable, "-m", "reelcap", "extract", folder / "clips", "--features", features]
    environment, started, peak = os.environ | {"REELCAP_HOME": folder / "home"}, time.time(), 0
    with psutil.Popen(command, env=environment, stdout=subprocess.DEVNULL) as driver:
        while driver.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, driver.memory_info().rss)
            time.sleep(0.1)
    if driver.returncode:
        raise SystemExit(driver.returncode)
    return time.time() - started, peak


def main(*counts: str) -> None:
    print("| Clips | `extract` | A clip | Driver's peak memory | Rerun |\n" + "| --- " * 5 + "|")
    for count in map(int, counts):
        with tempfile.TemporaryDirectory() as scratch:
            make_clips(Path(scratch, "clips"), count)
            features = make_set(Path(scratch))
            (first, peak), (again, _) = (
                seconds_and_peak_bytes(Path(scratch), features) for _ in "12"
            )
        cells = (
            f"{first:.0f} s | {1000 * first / count:.2f} ms | {peak / 1e9:.2f} GB | {again:.1f} s"
        )
        print(f"| {count:,} | {cells} |", flush=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
