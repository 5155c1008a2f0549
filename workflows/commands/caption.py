"""`reelcap caption`: captions for raw videos, from nothing but a model folder."""

from collections.abc import Iterable
from typing import Any

from components.base.errors import InputError
from components.base.lazy import lazy_imports
from components.base.progress import note
from components.io.locations import Location
from components.settings.reading import Overrides, parse_overrides
from workflows.captioning.inputs import Video, Wanted, wanted_footage
from workflows.captioning.opening import open_model
from workflows.captioning.resuming import caption_all
from workflows.captioning.sidecars import Sidecars
from workflows.captioning.table_file import TableFile
from workflows.config.presets import split_overrides
from workflows.features.scenes import scene_rule

with lazy_imports():
    from workflows.captioning.matches import CaptionMatcher
    from workflows.captioning.video_captioner import VideoCaptioner


def caption(
    model: str,
    videos: Video | Iterable[Video],
    out: Location | None = None,
    overrides: Overrides = (),
    set_name: str | None = None,
    scenes: bool = False,
    overwrite: bool = False,
    *,
    sidecars: bool = False,
    top: int | None = None,
    match: bool = False,
) -> list[dict[str, Any]]:
    cutting, changes = split_overrides(parse_overrides(overrides), "scenes")
    matching, changes = split_overrides(changes, "match")
    if matching and not match:
        raise InputError("overrides: match.* means nothing without --match. Add that flag.")
    with wanted_footage(videos) as wanted:
        table = TableFile(out, wanted, overwrite) if out else None
        rule = scene_rule(cutting, scenes or bool(table and table.is_subtitles))
        beside = _sidecars(wanted, bool(rule), overwrite) if sidecars else None
        is_done = beside and not wanted.without_results()
        saved = None if is_done else open_model(model, changes, set_name, top=top)
        if rule:
            wanted.cut_into_scenes(rule, remembers=not wanted.labels)
        matcher = CaptionMatcher(matching, wanted, saved) if match else None
        if saved:
            captioner = VideoCaptioner(saved, top, matcher.reusable(wanted) if matcher else None)
            caption_all(captioner, wanted, table, beside)
        if matcher:
            if table:  # so that a failure or an interruption of the matching loses no caption
                table.write(is_finished=False)
            matcher.add_matches(wanted)
        if table:
            table.write(is_finished=True)
    return wanted.rows()


def _sidecars(wanted: Wanted, scenes: bool, overwrite: bool) -> Sidecars:
    """The videos that need no caption get their results here."""
    if scenes or wanted.is_timed or wanted.labels:
        raise InputError(
            "A sidecar holds the caption of one whole video file, and not of scenes, segments or "
            "bytes. Leave out --sidecars, and write a table with --out."
        )
    sidecars = Sidecars(overwrite)
    settled = {footage: sidecars.settled(footage.video) for footage in wanted.without_results()}
    wanted.results |= {footage: result for footage, result in settled.items() if result}
    if skipped := sum("skipped" in result for result in wanted.results.values()):
        note(f"{skipped} of {len(settled)} videos have a caption already. --overwrite replaces it.")
    return sidecars
