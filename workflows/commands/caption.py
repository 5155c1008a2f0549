"""`reelcap caption`: captions for raw videos, from nothing but a model folder."""

from collections.abc import Iterable
from typing import Any

from components.base.errors import InputError
from components.base.lazy import lazy_imports
from components.io.locations import Location
from components.io.tables import SUBTITLES, check_table_path
from components.settings.reading import Overrides, parse_overrides
from infra.stores.outputs import Output
from workflows.captioning.inputs import Video, scene_rule, wanted_footage
from workflows.captioning.opening import open_model
from workflows.captioning.resuming import caption_all
from workflows.config.presets import split_overrides

with lazy_imports():
    from workflows.captioning.video_captioner import VideoCaptioner


def caption(
    model: str,
    videos: Video | Iterable[Video],
    out: Location | None = None,
    overrides: Overrides = (),
    set_name: str | None = None,
    scenes: bool = False,
    overwrite: bool = False,
) -> list[dict[str, Any]]:
    cutting, changes = split_overrides(parse_overrides(overrides), "scenes")
    with wanted_footage(videos) as wanted:
        if out:
            check_table_path(out)
        output = Output(out, overwrite) if out else None
        if out and out.suffix.lower() in SUBTITLES:
            scenes = True
            if (count := len({footage.video for footage in wanted.footage})) > 1:
                raise InputError(
                    f"{out} holds one video's subtitles, and there are {count}. "
                    "Name one video, or write .csv, .jsonl or .parquet."
                )
        rule = scene_rule(cutting, scenes)
        saved = open_model(model, changes, set_name)
        captioner = VideoCaptioner(saved)
        if rule:
            wanted.cut_into_scenes(rule)
        caption_all(captioner, wanted, output)
    return wanted.rows()
