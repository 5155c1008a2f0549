"""A run's gallery: one page, without scripts, of its best and worst clips and then the rest."""

import base64
import functools
import io
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import jinja2
import torch
from PIL import Image

from components.base.errors import InputError, VideoError
from components.data.clips import Clip
from components.data.frame_rule import FrameRule
from components.data.loaded_clips import LoadedClips
from components.data.span import Footage, Span
from components.io.files import fingerprint
from components.keyframes.picking import PickedFrames, even_indices
from components.media.guard import Guarded
from components.model_folder.saved_model import SavedModel

CLIPS_AT_EACH_END = 10
MOST_LISTED = 5000
_MOST_FRAMES, _THUMBNAIL = 8, (176, 104)


class _Thumbnail(NamedTuple):
    seconds: float
    jpeg: str  # in base 64


def gallery_page(
    saved: SavedModel, table: Sequence[Clip], clips: LoadedClips, report: dict[str, Any]
) -> str:
    rows = report["captions"]
    order = sorted(range(len(rows)), key=lambda row: -(rows[row]["CIDEr"] or 0))
    ends = min(CLIPS_AT_EACH_END, (len(order) + 1) // 2)
    best, rest, worst = order[:ends], order[ends:-ends], order[ends:][::-1][:ends]

    def card(row: int) -> dict[str, Any]:
        shown = _frames(table[row].footage, saved.features.frames)
        return dict(rows[row]) | shown | _explained(saved, clips, row, rows[row]["caption"])

    return _template().render(
        title=f"{saved.recipe.method} on {saved.features.name}",
        report=report,
        sections={"Best": list(map(card, best)), "Worst": list(map(card, worst))},
        rest=[rows[row] for row in rest[:MOST_LISTED]],
        unlisted=len(rest[MOST_LISTED:]),
    )


def _explained(saved: SavedModel, clips: LoadedClips, row: int, caption: str) -> dict[str, Any]:
    tokenizer = saved.model.tokenizer
    if not (tokens := tokenizer.encode(caption)):
        return {}
    with torch.inference_mode():
        attention, draft, retrieved = saved.model.explain(
            clips.batch([row]), tokens, saved.recipe.decode
        )
    weights = torch.cat([part.weights for part in attention.values()], 1) if attention else None
    words = [tokenizer.decode([token]) for token in tokens]
    return {
        "draft": draft,
        "retrieved": retrieved,
        "streams": {
            n: part.seconds or [None] * part.weights.shape[1] for n, part in attention.items()
        },
        "attention": [] if weights is None else list(zip(words, weights.tolist(), strict=True)),
        "strongest": 1 if weights is None else float(weights.max()),
    }


def _frames(footage: Footage | None, rule: FrameRule) -> dict[str, Any]:
    if footage is None:
        return {"problem": "There is no video file."}
    try:
        return {"frames": _thumbnails(footage, fingerprint(footage.video), rule)}
    except (OSError, InputError) as error:  # with imported features, nothing has read it before
        return {"problem": VideoError.describe(footage.video, error)}


@functools.lru_cache(maxsize=512)  # a sweep's trials mostly agree on the best and the worst
def _thumbnails(footage: Footage, _fingerprint: str, rule: FrameRule) -> list[_Thumbnail]:
    return _decoder()(footage.video, rule, footage.span)


@functools.cache
def _decoder() -> Guarded[list[_Thumbnail]]:
    return Guarded(_draw_thumbnails)


def _draw_thumbnails(video: Path, rule: FrameRule, span: Span | None) -> list[_Thumbnail]:
    picked, thumbnails = PickedFrames(video, rule, span=span), []
    moments = sorted(set(picked.selection.moments))
    moments = [moments[n] for n in even_indices(len(moments), min(len(moments), _MOST_FRAMES))]
    for moment, picture in zip(moments, picked.pictures(m.frame for m in moments), strict=True):
        image, file = Image.fromarray(picture), io.BytesIO()
        image.thumbnail(_THUMBNAIL)
        image.save(file, "JPEG")
        thumbnails.append(_Thumbnail(moment.seconds, base64.b64encode(file.getvalue()).decode()))
    return thumbnails


@functools.cache
def _template() -> jinja2.Template:
    text = Path(__file__).with_name("gallery.html").read_text(encoding="utf-8")
    pages = jinja2.Environment(autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return pages.from_string(text)
