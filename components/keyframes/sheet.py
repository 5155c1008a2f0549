"""Contact sheets: for each video, its chosen frames above the score curve."""

import math
from collections.abc import Sequence
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont, ImageOps

from components.keyframes.picking import PickedFrames
from components.keyframes.selection import Selection

_COLUMNS, _CELL_WIDTH, _CELL_HEIGHT = 8, 168, 126
_LINE, _CURVE_HEIGHT, _MARGIN = 20, 70, 6
_WIDTH = _COLUMNS * (_CELL_WIDTH + _MARGIN) + _MARGIN
_ROW_HEIGHT = _CELL_HEIGHT + _LINE


def draw_strip(title: str, picked: PickedFrames) -> Image.Image:
    selection = picked.selection
    curve_top = _LINE + math.ceil(len(selection.moments) / _COLUMNS) * _ROW_HEIGHT
    height = curve_top + (_CURVE_HEIGHT if selection.curve else 0) + _MARGIN
    strip = Image.new("RGB", (_WIDTH, height), "white")
    pen, font = ImageDraw.Draw(strip), ImageFont.load_default(13)
    legend = "     blue: MS-SSIM against the first frame, red: threshold" if selection.curve else ""
    pen.text((_MARGIN, 2), title + legend, "black", font)
    for number, (moment, picture) in enumerate(
        zip(selection.moments, picked.pictures(), strict=True)
    ):
        row, column = divmod(number, _COLUMNS)
        left, top = _MARGIN + column * (_CELL_WIDTH + _MARGIN), _LINE + row * _ROW_HEIGHT
        thumbnail = ImageOps.pad(
            Image.fromarray(picture), (_CELL_WIDTH, _CELL_HEIGHT), color="#eee"
        )
        strip.paste(thumbnail, (left, top))
        label = f"frame {moment.frame}, {moment.seconds:.2f} s"
        pen.text((left, top + _CELL_HEIGHT + 1), label, "#444", font)
    if selection.curve:
        _draw_curve(pen, selection, curve_top)
    return strip


def save_sheet(strips: Sequence[Image.Image], path: Path, suffix: str) -> None:
    sheet = Image.new("RGB", (_WIDTH, sum(strip.height for strip in strips)))
    top = 0
    for strip in strips:
        sheet.paste(strip, (0, top))
        top += strip.height
    sheet.save(path, "PNG" if suffix.lower() == ".png" else "JPEG")


def _draw_curve(pen: ImageDraw.ImageDraw, selection: Selection, top: int) -> None:
    duration = max(selection.curve[-1][0], selection.moments[-1].seconds) or 1.0

    def point(seconds: float, score: float) -> tuple[float, float]:
        across = (_WIDTH - 2 * _MARGIN) * seconds / duration
        return _MARGIN + across, top + _CURVE_HEIGHT * (1 - min(score, 1))

    pen.rectangle([point(0, 1), point(duration, 0)], outline="#bbb")
    for moment in selection.moments:
        pen.line([point(moment.seconds, 0), point(moment.seconds, 1)], "#2a2", 2)
    pen.line([point(seconds, threshold) for seconds, _, threshold in selection.curve], "#d33")
    pen.line([point(seconds, score) for seconds, score, _ in selection.curve], "#25c", 2)
