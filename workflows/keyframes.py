"""`reelcap keyframes`: the frames that a rule picks, and their contact sheet."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from components.errors import InputError, VideoError
from components.keyframes.config import FrameRule
from components.keyframes.picking import PickedFrames
from components.keyframes.scenes import Moment
from components.locations import Location
from components.media.discover import expand_videos
from components.media.guard import Guarded
from components.progress import progress
from components.settings import Settings
from components.transfer import require_writable_folder
from components.validation import parse_overrides, validate
from infra.budget import usable_cpus

_MOST_VIDEOS_ON_A_SHEET = 200


@dataclass(frozen=True)
class _Overrides(Settings):
    frames: FrameRule = FrameRule()


def keyframes(
    paths: Sequence[str], sheet: Location | None = None, overrides: Sequence[str] = ()
) -> list[dict[str, Any]]:
    rule = validate(_Overrides, parse_overrides(overrides), "overrides").frames
    videos = expand_videos(paths)
    if sheet:
        from components.keyframes.sheet import draw_strip, save_sheet

        _check_sheet(sheet, len(videos))
    workers = max(1, min(usable_cpus(), len(videos)))

    def select(video: Path) -> tuple[list[Moment], Any]:
        picked = PickedFrames(video, rule, "picked" if sheet else "none", usable_cpus() // workers)
        return picked.selection.moments, draw_strip(video.name, picked) if sheet else None

    decoders: SimpleQueue[Guarded[tuple[list[Moment], Any]]] = SimpleQueue()
    for _ in range(workers):
        decoders.put(Guarded(select))

    def pick(video: Location) -> tuple[dict[str, Any], Any]:
        decoder = decoders.get()
        try:
            moments, strip = decoder(video)
        except VideoError as error:
            return {"video": str(video), "error": str(error)}, None
        finally:
            decoders.put(decoder)
        frames, seconds = zip(*moments, strict=True)
        return {"video": str(video), "frames": list(frames), "seconds": list(seconds)}, strip

    # The largest first, so that no thread is left with a long one at the end.
    order = sorted(set(videos), key=lambda video: -video.stat().st_size if video.is_file() else 0)
    picked_by_video = {}
    with ThreadPoolExecutor(workers) as pool, progress("Keyframes", len(order), "videos") as bar:
        for video, result in zip(order, pool.map(pick, order), strict=True):
            picked_by_video[video] = result
            bar.advance()
    results = [picked_by_video[video] for video in videos]
    strips = [strip for _, strip in results if strip]
    if sheet and strips:
        save_sheet(strips, sheet)
    return [row for row, _ in results]


def _check_sheet(sheet: Location, videos: int) -> None:
    require_writable_folder(sheet.parent)
    if sheet.suffix.lower() not in (".png", ".jpg", ".jpeg"):
        raise InputError(f"--sheet is {sheet}. Name a .png or .jpg file.")
    if videos > _MOST_VIDEOS_ON_A_SHEET:
        raise InputError(f"A sheet holds 200 videos, and there are {videos}. Name fewer.")
