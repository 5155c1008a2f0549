"""OpenCV and transformers in fp32, a clip at a time: NETWORK uniform|ms-ssim OUT.npz VIDEO..."""

import sys
from collections.abc import Collection
from pathlib import Path

import cv2
import numpy as np
import torch
from transformers import AutoImageProcessor, AutoModel

FRAMES = 8


def frames_at(video: str, wanted: Collection[int]) -> list[object]:
    capture, frames = cv2.VideoCapture(video), []
    for index in range(max(wanted) + 1):
        if capture.grab() and index in wanted:
            frames.append(cv2.cvtColor(capture.retrieve()[1], cv2.COLOR_BGR2RGB))
    return frames


def even_frames(video: str, count: int = FRAMES) -> list[object]:
    total = int(cv2.VideoCapture(video).get(cv2.CAP_PROP_FRAME_COUNT))
    return frames_at(video, {(2 * part + 1) * total // (2 * count) for part in range(count)})


def key_frames(video: str) -> list[object]:
    from benchmarks.peers.keyframes import keyframes

    return frames_at(video, keyframes(Path(video)))


if __name__ == "__main__":
    folder, rule, out, *videos = sys.argv[1:]
    processor = AutoImageProcessor.from_pretrained(folder)
    network, features = AutoModel.from_pretrained(folder).eval(), {}
    with torch.inference_mode():
        for name in videos:
            frames = (even_frames if rule == "uniform" else key_frames)(name)
            inputs = processor(frames, return_tensors="pt")
            features[Path(name).stem] = network.get_image_features(**inputs).pooler_output.numpy()
    np.savez(out, **features)
