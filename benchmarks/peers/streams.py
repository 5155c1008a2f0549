"""OpenCV, PyAV and transformers in fp32, a clip at a time: SIGLIP XCLIP WHISPER VIDEO..."""

import sys

import av
import numpy as np
import torch
from transformers import AutoFeatureExtractor, AutoImageProcessor, AutoModel

from benchmarks.peers.extract import FRAMES, even_frames

RATE, CHUNK = 16_000, 30 * 16_000


def windows_and_sound(video: str) -> tuple[int, np.ndarray]:
    with av.open(video) as container:
        windows = max(1, min(round(container.duration / av.time_base / 4), 4))
        resampler = av.AudioResampler("flt", "mono", RATE)
        frames = container.decode(audio=0) if container.streams.audio else ()
        parts = [mono.to_ndarray()[0] for frame in frames for mono in resampler.resample(frame)]
    return windows, np.concatenate(parts or [[]])


if __name__ == "__main__":
    siglip, xclip, whisper = (AutoModel.from_pretrained(name).eval() for name in sys.argv[1:4])
    for_siglip, for_xclip = map(AutoImageProcessor.from_pretrained, sys.argv[1:3])
    for_whisper = AutoFeatureExtractor.from_pretrained(sys.argv[3])
    with torch.inference_mode():
        for name in sys.argv[4:]:
            windows, sound = windows_and_sound(name)
            siglip.get_image_features(**for_siglip(even_frames(name), return_tensors="pt"))
            frames = even_frames(name, windows * FRAMES)
            clips = [frames[at : at + FRAMES] for at in range(0, len(frames) - FRAMES + 1, FRAMES)]
            xclip.get_video_features(**for_xclip(clips, return_tensors="pt"))
            for at in range(0, len(sound), CHUNK):
                chunk = for_whisper(sound[at : at + CHUNK], sampling_rate=RATE, return_tensors="pt")
                whisper.encoder(**chunk)
