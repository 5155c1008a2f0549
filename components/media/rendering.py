"""From a decoded frame to the picture that a player shows."""

import functools

import av
import numpy as np
from av.video.reformatter import ColorPrimaries, ColorTrc, Interpolation, VideoReformatter
from numpy.typing import NDArray

from components.base.lazy import lazy_imports

with lazy_imports():
    from PIL import Image


Picture = NDArray[np.uint8]

_HDR = (ColorTrc.SMPTE2084, ColorTrc.ARIB_STD_B67)
_WHITE_NITS, _HLG_PEAK_NITS = 203.0, 1000.0  # ITU-R BT.2408
_KNEE = 0.75  # of white: brighter light is compressed, and none is clipped
_BT2020_TO_BT709 = np.array(
    [[1.6605, -0.5876, -0.0728], [-0.1246, 1.1329, -0.0083], [-0.0182, -0.1006, 1.1187]], np.float32
)
_BT2020_LUMINANCE = np.array([0.2627, 0.6780, 0.0593], np.float32)
_ROWS_AT_ONCE = 64
_NEARLY_SQUARE, _MOST_STRETCH = 0.02, 4.0


class Renderer:
    """For one video. Every picture has the size of its first, as in a player's window."""

    def __init__(self, first: av.VideoFrame, pixel_aspect: float) -> None:
        # An encoder that rounds a size to even numbers leaves a ratio such as 224:225.
        stretches = (
            abs(pixel_aspect - 1) > _NEARLY_SQUARE
            and 1 / _MOST_STRETCH <= pixel_aspect <= _MOST_STRETCH
        )
        self._width, self._height = first.width, first.height
        self._to_rgb, self._to_small = VideoReformatter(), VideoReformatter()
        # Some codecs give the matrix with the first frame alone.
        matrix = first.side_data.get("DISPLAYMATRIX")
        self._matrix = (
            (1, 0, 0, 1)
            if matrix is None
            else np.frombuffer(bytes(matrix), np.int32)[[0, 1, 3, 4]].tolist()
        )
        a, b, *_ = self._matrix
        shown = max(1, round(first.width * pixel_aspect)), first.height
        self._shown_size = (shown[::-1] if abs(b) > abs(a) else shown) if stretches else None

    def stretched(self, picture: Picture) -> Picture:
        """Stretches it to square pixels. It uses Lanczos, since any blur shows in features."""
        if not self._shown_size:
            return picture
        return np.array(Image.fromarray(picture).resize(self._shown_size, Image.Resampling.LANCZOS))

    def rgb(self, frame: av.VideoFrame) -> Picture:
        """Returns (height, width, 3), not yet stretched."""
        is_hdr = frame.color_trc in _HDR
        form = "rgb48le" if is_hdr else "rgb24"
        has_colour_planes = frame.interlaced_frame and frame.format.name.startswith(("yuv", "nv"))
        source = _top_field_twice(frame) if has_colour_planes else frame
        values = self._to_rgb.reformat(
            source, self._width, self._height, form, threads=1
        ).to_ndarray()
        picture = _tone_mapped(values, frame) if is_hdr else np.asarray(values, np.uint8)
        return np.ascontiguousarray(
            self._upright(_one_field(picture) if frame.interlaced_frame else picture)
        )

    def small(self, frame: av.VideoFrame, width: int, height: int, form: str) -> Picture:
        """Returns it in gray or rgb24 for comparing frames, so neither turned nor tone-mapped."""
        scaled = self._to_small.reformat(
            frame, width, height, form, interpolation=Interpolation.AREA, threads=1
        )
        rows = np.asarray(scaled.planes[0], np.uint8).reshape(height, -1)
        return rows[:, : width * len(scaled.format.components)].copy()

    def _upright(self, picture: Picture) -> Picture:
        """The matrix takes (x, y) to (ax + cy, bx + dy)."""
        a, b, c, d = self._matrix
        if abs(b) > abs(a):
            picture, a, d = picture.swapaxes(0, 1), c, b
        return picture[:: -1 if d < 0 else 1, :: -1 if a < 0 else 1]


def _top_field_twice(frame: av.VideoFrame) -> av.VideoFrame:
    """Rows of colour alternate between the fields too, and PyAV's conversion would mix them."""
    doubled = av.VideoFrame(frame.width, frame.height, frame.format.name)
    doubled.colorspace, doubled.color_range = frame.colorspace, frame.color_range
    for source, target in zip(frame.planes, doubled.planes, strict=True):
        rows, new = (np.asarray(plane).reshape(plane.height, -1) for plane in (source, target))
        width = min(rows.shape[1], new.shape[1])  # their padding may differ
        new[:, :width] = rows[np.arange(len(rows)) // 2 * 2, :width]
    return doubled


def _one_field(picture: Picture) -> Picture:
    """The two fields show different moments, so one is drawn from the other."""
    field, whole = picture[::2].astype(np.uint16), picture.copy()
    between = (field + np.concatenate([field[1:], field[-1:]]) + 1) // 2
    whole[1::2] = between[: len(picture) // 2]
    return whole


def _tone_mapped(signal: NDArray[np.generic], frame: av.VideoFrame) -> Picture:
    """(height, width, 3) of 16 bits, PQ or HLG, as BT.709."""
    picture, is_hlg = np.empty(signal.shape, np.uint8), frame.color_trc == ColorTrc.ARIB_STD_B67
    for top in range(0, len(signal), _ROWS_AT_ONCE):
        light = _light_of_signal(is_hlg).take(signal[top : top + _ROWS_AT_ONCE].astype(np.intp))
        if is_hlg:  # BT.2100's system gamma of 1.2
            light *= _HLG_PEAK_NITS / _WHITE_NITS * (light @ _BT2020_LUMINANCE)[..., None] ** 0.2
        if frame.color_primaries != ColorPrimaries.BT709:
            light = (light @ _BT2020_TO_BT709.T).clip(min=0)
        # All channels are dimmed alike, which keeps the hue.
        peak = light.max(2, keepdims=True).clip(min=_KNEE)
        light *= (1 - (1 - _KNEE) ** 2 / (peak + 1 - 2 * _KNEE)) / peak
        picture[top : top + _ROWS_AT_ONCE] = 255 * light ** (1 / 2.4) + 0.5
    return picture


@functools.cache
def _light_of_signal(is_hlg: bool) -> NDArray[np.float32]:
    """By 16-bit value, from BT.2100: HLG's light in the scene, or PQ's as a multiple of white."""
    signal = np.linspace(0, 1, 2**16)
    if is_hlg:
        bright = (np.exp((signal - 0.55991073) / 0.17883277) + 0.28466892) / 12
        return np.where(signal <= 0.5, signal**2 / 3, bright).astype(np.float32)
    root = signal ** (1 / 78.84375)
    share = ((root - 0.8359375).clip(min=0) / (18.8515625 - 18.6875 * root)) ** (
        1 / 0.1593017578125
    )
    return np.asarray(10_000 / _WHITE_NITS * share, np.float32)
