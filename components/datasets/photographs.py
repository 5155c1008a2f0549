"""Clips of real pictures, made by panning over the free photographs that scikit-image ships."""

from pathlib import Path

import numpy as np
from PIL import Image
from skimage import data

from components.media.encode import write_video

_PHOTOGRAPHS = {"cat": data.cat, "coffee": data.coffee, "astronaut": data.astronaut}
CLIPS = [f"{name}.mp4" for name in _PHOTOGRAPHS]
_FRAMES, _FRAME_RATE, _SHOWN_SHARE = 24, 12, 0.9


def pan_over_photographs(folder: Path) -> None:
    """Writes `CLIPS` to the folder."""
    for name, read in zip(CLIPS, _PHOTOGRAPHS.values(), strict=True):
        photograph = Image.fromarray(read())  # type: ignore[no-untyped-call]
        width, height = (int(side * _SHOWN_SHARE) // 2 * 2 for side in photograph.size)
        lefts = np.linspace(0, photograph.width - width, _FRAMES).round()
        views = (photograph.crop((left, 0, left + width, height)) for left in lefts)
        write_video(folder / name, map(np.array, views), _FRAME_RATE)
