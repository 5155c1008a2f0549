"""Cutting videos into scenes, as `--scenes` and the overrides under `scenes` ask."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import starmap
from pathlib import Path

from components.base.errors import InputError, VideoError
from components.base.lazy import lazy_imports
from components.data.frame_rule import DECODER_VERSION
from components.data.scene_rule import SceneRule
from components.data.span import Footage, Span
from components.io.locations import Location
from components.settings.base import Settings
from components.settings.trees import Tree
from components.settings.validation import validate
from infra.stores.clip_cache import ClipCache
from workflows.features.video_processes import on_each_new_video, on_each_video

with lazy_imports():
    from components.keyframes.scenes import find_scenes


@dataclass(frozen=True)
class _Overrides(Settings):
    scenes: SceneRule = SceneRule()


def scene_rule(changes: Tree, scenes: bool) -> SceneRule | None:
    """Returns how to cut, from the overrides under `scenes`, or None if nothing is to be cut."""
    if changes and not scenes:
        raise InputError("overrides: scenes.* means nothing without --scenes. Add that flag.")
    return validate(_Overrides, changes, "overrides").scenes if scenes else None


def scenes_of(
    videos: Iterable[Location], rule: SceneRule, remembers: bool = True
) -> dict[Location, list[Span] | VideoError]:
    """If it `remembers`, the cuts are kept in the home, and no video is cut twice."""

    def cut(file: Path, _span: object, threads: int) -> list[Span]:
        spans: list[Span] = find_scenes(file, rule, threads)
        return spans

    whole = map(Footage, videos)
    if remembers:
        cache = ClipCache("scenes", [replace(rule, join=True), DECODER_VERSION])
        found = on_each_new_video(cut, whole, "Cutting", cache)
    else:
        found = dict(on_each_video(cut, whole, "Cutting"))
    return {
        video: spans if isinstance(spans, VideoError) else list(starmap(Span, spans))
        for (video, _), spans in found.items()
    }
