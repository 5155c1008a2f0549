"""Changes to pictures before a network sees them: shrinking, augmentation and optical flow."""

import math
from collections.abc import Sequence

import numpy as np
from PIL import Image

from components.base.lazy import lazy_imports
from components.media.rendering import Picture

with lazy_imports():
    import cv2


_MOST_TURN_DEGREES = 15
_CROP_SHARE = 224 / 256  # of the shorter side
_FLOW_LONGEST_SIDE, _FLOW_SHORTEST_SIDE = 320, 32
_FULL_COLOUR_SPEED = 1.0  # longest sides a second


def shrunk(picture: Picture, longest_side: int) -> Picture:
    image = Image.fromarray(picture)
    image.thumbnail((longest_side, longest_side))
    return np.array(image)


def augmented(picture: Picture, seed: Sequence[int]) -> Picture:
    """Turns the picture and crops it to a square. One seed treats all of a clip's frames alike."""
    turn, across, down = np.random.default_rng(seed).random(3)
    image = Image.fromarray(picture)
    image = image.rotate((2 * turn - 1) * _MOST_TURN_DEGREES, Image.Resampling.BILINEAR)
    side = math.ceil(_CROP_SHARE * min(image.size))
    left, top = round(across * (image.width - side)), round(down * (image.height - side))
    return np.array(image.crop((left, top, left + side, top + side)))


def flow_input(picture: Picture) -> Picture:
    """Makes the picture gray and of one size, so that speeds compare between videos."""
    image = Image.fromarray(picture).convert("L")
    scale = _FLOW_LONGEST_SIDE / max(image.size)
    width, height = (max(_FLOW_SHORTEST_SIDE, round(side * scale)) for side in image.size)
    return np.array(image.resize((width, height)))


def drawn_flow(before: Picture, after: Picture, seconds: float) -> Picture:
    """Dense flow (DIS, Kroeger et al., 2016): white where still, with the direction as the hue.

    The scale is fixed, since scaling each picture to its fastest pixel would make noise vivid.
    """
    cv2.setNumThreads(0)  # its threads don't survive the decoder's fork
    if after.shape != before.shape:  # the video changed size here
        after = before
    finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_MEDIUM)
    flow = finder.calc(before, after, None)  # type: ignore[call-overload]
    across, down = np.moveaxis(flow / max(seconds, 1e-3) / _FLOW_LONGEST_SIDE, -1, 0)
    hue = np.arctan2(down, across) / (2 * np.pi) % 1
    # The root keeps slow motion visible.
    saturation = np.sqrt(np.hypot(across, down) / _FULL_COLOUR_SPEED).clip(max=1)
    colours = np.stack([hue, saturation, np.ones_like(hue)], axis=-1)
    return np.array(Image.fromarray((255 * colours).astype(np.uint8), "HSV").convert("RGB"))
