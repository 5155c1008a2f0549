"""reelcap's keyframe rule on OpenCV and pytorch-msssim, at the same working size."""

import sys
from pathlib import Path

import cv2
import torch
from pytorch_msssim import ms_ssim

SIZE, K, MOST, SCORES_PER_SECOND = (240, 176), 0.5, 8, 30


def keyframes(video: Path) -> list[int]:
    capture = cv2.VideoCapture(str(video))
    rate, index, slot = capture.get(cv2.CAP_PROP_FPS), 0, -1
    indices, lumas = [], []
    while capture.grab():
        if (now := int(index / rate * SCORES_PER_SECOND + 0.25)) > slot:
            gray = cv2.cvtColor(capture.retrieve()[1], cv2.COLOR_BGR2GRAY)
            lumas.append(torch.from_numpy(cv2.resize(gray, SIZE, interpolation=cv2.INTER_AREA)))
            indices.append(index)
            slot = now
        index += 1
    frames = torch.stack(lumas)[:, None].float()

    def score(first: int, second: int) -> float:
        return float(ms_ssim(frames[first][None], frames[second][None]))

    batches = frames[1:].split(16)
    scores = torch.cat([ms_ssim(frames[0].expand_as(b), b, size_average=False) for b in batches])
    threshold = min(float(scores.mean() + K * scores.std(correction=0)), 0.98)
    kept = [0]
    for at in range(1, len(frames)):
        if score(kept[-1], at) < threshold:
            kept.append(at)
    pairs = [score(kept[at], kept[at + 1]) for at in range(len(kept) - 1)]
    while len(kept) > MOST:
        at = pairs.index(max(pairs))
        del kept[at + 1], pairs[at]
        if at < len(pairs):
            pairs[at] = score(kept[at], kept[at + 1])
    return [indices[at] for at in kept]


if __name__ == "__main__":
    for name in sys.argv[1:]:
        print(keyframes(Path(name)))
