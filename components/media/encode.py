"""Writing a video file."""

from collections.abc import Iterable
from pathlib import Path

import av
import numpy as np
from numpy.typing import NDArray

SAMPLE_RATE = 16_000


def write_video(
    path: Path,
    pictures: Iterable[NDArray[np.uint8]],
    frame_rate: int,
    sound: NDArray[np.float32] | None = None,
) -> None:
    """Writes H.264 and AAC, from (height, width, 3) pictures and mono samples at `SAMPLE_RATE`."""
    with av.open(str(path), "w") as container:
        video = container.add_stream("libx264", frame_rate, {"preset": "veryfast", "threads": "1"})
        audio = None if sound is None else container.add_stream("aac", SAMPLE_RATE, layout="mono")
        for number, picture in enumerate(pictures):
            if number == 0:
                video.codec_context.height, video.codec_context.width = picture.shape[:2]
            container.mux(video.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        container.mux(video.encode())
        if audio is not None and sound is not None:
            samples = av.AudioFrame.from_ndarray(sound[None], "fltp", "mono")
            samples.sample_rate = SAMPLE_RATE
            container.mux(audio.encode(samples) + audio.encode())
