"""OpenCV and transformers in fp32, a clip at a time: NETWORK VIDEO..."""

import sys

import cv2
import torch
from transformers import AutoImageProcessor, AutoModel

FRAMES = 8


def even_frames(video: str, count: int = FRAMES) -> list[object]:
    capture = cv2.VideoCapture(video)
    total = int(capture.get(cv2.CAP_PROP_FRAME_COUNT))
    wanted = {(2 * part + 1) * total // (2 * count) for part in range(count)}
    frames: list[object] = []
    for index in range(max(wanted) + 1):
        if capture.grab() and index in wanted:
            frames.append(cv2.cvtColor(capture.retrieve()[1], cv2.COLOR_BGR2RGB))
    return frames


if __name__ == "__main__":
    processor = AutoImageProcessor.from_pretrained(sys.argv[1])
    network = AutoModel.from_pretrained(sys.argv[1]).eval()
    with torch.inference_mode():
        for name in sys.argv[2:]:
            inputs = processor(even_frames(name), return_tensors="pt")
            print(name, network.get_image_features(**inputs).pooler_output.shape)
