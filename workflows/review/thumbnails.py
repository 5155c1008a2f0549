"""A strip of small frames for each clip of a page."""

import base64
import io
from collections.abc import Collection
from functools import partial
from pathlib import Path
from typing import Any

from PIL import Image, ImageOps

from components.base.errors import VideoError
from components.data.frame_rule import FrameRule
from components.data.span import Footage, Span
from components.keyframes.picking import PickedFrames, even_indices
from infra.stores.clip_cache import ClipCache
from workflows.features.video_processes import on_each_new_video

MOST_WITH_LARGE_FRAMES = 400
_LARGE, _SMALL = ((160, 100), 60), ((112, 72), 30)  # a frame's most pixels, and WebP's quality
_MOST_FRAMES, _LEAST_FRAMES = 8, 3
_EVEN_FRAMES, _FEW_FRAMES = FrameRule("uniform", 5), FrameRule("uniform", 3)


def thumbnails(
    wanted: Collection[Footage], rule: FrameRule | None = None
) -> dict[Footage, dict[str, Any]]:
    """Returns each one's `strip`, with its frames' `size` and `seconds`, or else its `problem`.

    They are the rule's frames, unless those are too few to follow a clip or too many for a page.
    """
    rule, size = rule if rule and rule.count >= _LEAST_FRAMES else _EVEN_FRAMES, _LARGE
    if len(wanted) > MOST_WITH_LARGE_FRAMES:
        rule, size = _FEW_FRAMES, _SMALL
    cache = ClipCache("thumbnails", [rule.identity(), size])
    found = on_each_new_video(partial(_strip, rule, *size), wanted, "Thumbnails", cache)
    return {
        footage: {"problem": str(result)} if isinstance(result, VideoError) else result
        for footage, result in found.items()
    }


def _strip(
    rule: FrameRule,
    size: tuple[int, int],
    quality: int,
    file: Path,
    span: Span | None,
    threads: int,
) -> dict[str, Any]:
    picked = PickedFrames(file, rule, "picked", threads, span)
    moments = sorted(set(picked.selection.moments))
    moments = [moments[n] for n in even_indices(len(moments), min(len(moments), _MOST_FRAMES))]
    pictures = [Image.fromarray(picture) for picture in picked.pictures(m.frame for m in moments)]
    pictures[0].thumbnail(size)
    width, height = pictures[0].size
    strip = Image.new("RGB", (width * len(pictures), height))
    for place, picture in enumerate(pictures):
        strip.paste(ImageOps.pad(picture, (width, height)), (place * width, 0))
    strip.save(encoded := io.BytesIO(), "WEBP", quality=quality)
    seconds = [round(moment.seconds, 1) for moment in moments]
    text = base64.b64encode(encoded.getvalue()).decode()
    return {"strip": text, "size": [width, height], "seconds": seconds}
