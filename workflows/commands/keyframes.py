"""`reelcap keyframes`: the frames that a rule picks, and their contact sheet."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from components.base.errors import InputError, VideoError
from components.base.lazy import lazy_imports
from components.data.frame_rule import FrameRule
from components.data.span import Footage
from components.io.locations import Location
from components.keyframes.picking import PickedFrames
from components.keyframes.selection import Moment
from components.media.discover import expand_videos
from components.settings.base import Settings
from components.settings.reading import Overrides, parse_overrides
from components.settings.validation import validate
from infra.stores.outputs import Coverage, Output
from workflows.features.video_processes import on_each_video

with lazy_imports():
    from components.keyframes.sheet import draw_strip, save_sheet


_MOST_VIDEOS_ON_A_SHEET = 200


@dataclass(frozen=True)
class _Overrides(Settings):
    frames: FrameRule = FrameRule()


def keyframes(
    paths: Sequence[str],
    sheet: Location | None = None,
    overrides: Overrides = (),
    overwrite: bool = False,
) -> list[dict[str, Any]]:
    rule = validate(_Overrides, parse_overrides(overrides), "overrides").frames
    videos = expand_videos(paths)
    if sheet:
        _check_sheet(sheet, len(videos))
        output = Output(sheet, overwrite)

    def pick(video: Path, _span: object, threads: int) -> tuple[list[Moment], str | None, Any]:
        picked = PickedFrames(video, rule, "picked" if sheet else "none", threads)
        strip = draw_strip(video.name, picked) if sheet else None
        return picked.selection.moments, picked.findings.warning(), strip

    done = on_each_video(pick, map(Footage, videos), "Keyframes")
    found, strips = {footage.video: result for footage, result in done}, []
    rows: list[dict[str, Any]] = []
    for video in videos:
        if isinstance(result := found[video], VideoError):
            rows.append({"video": str(video), "error": str(result)})
            continue
        moments, damage, strip = result
        frames, seconds = map(list, zip(*moments, strict=True))
        remark = {"warning": f"{video} {damage}"} if damage else {}
        rows.append({"video": str(video), "frames": frames, "seconds": seconds} | remark)
        strips.append(strip)
    if sheet and strips:
        failed = [video for video in videos if isinstance(found[video], VideoError)]
        coverage = Coverage.from_videos((video for video in videos if video not in failed), failed)
        if output.is_at_risk(coverage):
            output.note_kept()
        else:
            with output.written(coverage) as draft:
                save_sheet(strips, draft, sheet.suffix)
    return rows


def _check_sheet(sheet: Location, videos: int) -> None:
    if sheet.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise InputError(f"--sheet is {sheet}. Name a .png or .jpg file.")
    if videos > _MOST_VIDEOS_ON_A_SHEET:
        raise InputError(f"A sheet holds 200 videos, and there are {videos}. Name fewer.")
