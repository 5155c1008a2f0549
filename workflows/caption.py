"""`reelcap caption`: captions for raw videos, from nothing but a model folder."""

import time
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from components.datasets.caption_table import COLUMNS, TIMED_COLUMNS
from components.errors import InputError, VideoError
from components.keyframes.cuts import SceneRule, find_scenes
from components.locations import Location
from components.media.discover import expand_videos
from components.media.span import Footage
from components.progress import note
from components.settings import Settings
from components.validation import parse_overrides, validate
from infra import parts
from infra.caption_store import CaptionStore
from infra.outputs import Coverage, Output
from infra.sharing import require_shared_home
from infra.tables import SUBTITLES, Columns, check_table_path, write_table
from workflows.decoders import on_each_video
from workflows.models import open_model
from workflows.presets import split_overrides
from workflows.video_keys import video_keys

if TYPE_CHECKING:
    from workflows.video_captioner import VideoCaptioner

_WORK_PER_REWRITE = 20  # so that rewriting a long table takes at most a twentieth of the time

Row = dict[str, Any]
_Results = dict[Footage, Row]  # by absolute path


@dataclass(frozen=True)
class _Overrides(Settings):
    scenes: SceneRule = SceneRule()


def caption(
    model: str,
    paths: Sequence[str],
    out: Location | None = None,
    overrides: Sequence[str] = (),
    set_name: str | None = None,
    scenes: bool = False,
    overwrite: bool = False,
) -> list[Row]:
    videos = expand_videos(paths)
    cutting, changes = split_overrides(parse_overrides(overrides), "scenes")
    rule = validate(_Overrides, cutting, "overrides").scenes
    if out:
        check_table_path(out)
    output = Output(out, overwrite) if out else None
    if out and out.suffix.lower() in SUBTITLES:
        scenes = True
        if videos[1:]:
            raise InputError(
                f"{out} holds one video's subtitles, and there are {len(videos)}. "
                "Name one video, or write .csv, .jsonl or .parquet."
            )
    if cutting and not scenes:
        raise InputError("overrides: scenes.* means nothing without --scenes. Add that flag.")
    saved = open_model(model, changes, set_name)
    # Only now, so that a mistake is told at once.
    from workflows.video_captioner import VideoCaptioner

    captioner, results = VideoCaptioner(saved), _Results()
    wanted = _scenes(videos, rule, results) if scenes else list(map(Footage, videos))

    def write(is_finished: bool = False) -> None:
        if output and results:
            _write(output, wanted, results, TIMED_COLUMNS if scenes else COLUMNS, is_finished)

    due = time.monotonic() + parts.PART_SECONDS
    try:
        with closing(_resumed(captioner, wanted, results)) as fresh:
            for footage, result in fresh:
                results[footage] = result
                if (now := time.monotonic()) > due:
                    write()
                    due = now + max(
                        parts.PART_SECONDS, _WORK_PER_REWRITE * (time.monotonic() - now)
                    )
    except BaseException:
        write()
        raise
    write(is_finished=True)
    return _in_order(wanted, results)


def _write(
    output: Output,
    wanted: Sequence[Footage],
    results: _Results,
    columns: Columns,
    is_finished: bool,
) -> None:
    outcomes = [(own.video, results.get(own.absolute(), {})) for own in wanted]
    coverage = Coverage.of_videos(
        (video for video, row in outcomes if "caption" in row),
        (video for video, row in outcomes if "error" in row),
        is_finished,
    )
    if output.is_at_risk(coverage):
        if is_finished:
            output.note_kept()
    elif coverage.done or output.path.suffix.lower() not in SUBTITLES:
        with output.written(coverage) as draft:
            write_table(_in_order(wanted, results), columns, draft, output.path.suffix)


def _scenes(videos: Sequence[Location], rule: SceneRule, results: _Results) -> list[Footage]:
    """A video that can't be cut stays whole, with its error in `results`."""
    found = on_each_video(lambda file, threads: find_scenes(file, rule, threads), videos, "Cutting")
    wanted = []
    for video in videos:
        if isinstance(own := found[video], VideoError):
            results[Footage(video.absolute())] = {"error": str(own)}
            wanted.append(Footage(video))
        else:
            wanted += [Footage(video, span) for span in own]
    return wanted


def _resumed(
    captioner: "VideoCaptioner", wanted: Sequence[Footage], results: _Results
) -> Generator[tuple[Footage, Row]]:
    """Puts what is known already in `results`; yields the rest, and stores its captions."""
    left = [own for own in map(Footage.absolute, wanted) if own not in results]
    keys, errors = video_keys(left)
    results |= {footage: {"error": error} for footage, error in errors.items()}
    if len(left) < 2:  # nothing to continue
        yield from captioner.results(keys, False)
        return
    require_shared_home()
    store = CaptionStore(captioner.key())
    stored = store.read()
    if earlier := {footage: stored[key] for footage, key in keys.items() if key in stored}:
        note(f"{len(earlier)} of {len(keys)} captions are from an earlier run.")
    results |= earlier
    with closing(parts.PartWriter(store.append)) as writer:
        for footage, result in captioner.results([own for own in keys if own not in results], True):
            if "caption" in result:
                writer.add(keys[footage], result)
            yield footage, result


def _in_order(wanted: Sequence[Footage], results: _Results) -> list[Row]:
    return [
        {"video": str(own.video)} | (own.span._asdict() if own.span else {}) | result
        for own in wanted
        if (result := results.get(own.absolute()))
    ]
