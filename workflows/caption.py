"""`reelcap caption`: captions for raw videos, from nothing but a model folder."""

import time
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from components import VERSION
from components.decoding.caption_stage import CaptionStage
from components.errors import InputError, VideoError
from components.extractors.stages import VideoJob
from components.extractors.weights import pinned
from components.keyframes.cuts import SceneRule, find_scenes
from components.locations import Location
from components.media.discover import expand_videos
from components.media.span import Footage
from components.model_folder import SavedModel
from components.progress import note
from components.settings import Settings, digest
from components.validation import parse_overrides, validate
from infra import parts
from infra.caption_store import CaptionStore
from infra.home import home
from infra.sharing import require_shared
from infra.tables import SUBTITLES, check_table_path, write_table
from workflows.decoders import on_each_video
from workflows.models import open_model
from workflows.presets import split_overrides
from workflows.video_keys import video_keys
from workflows.video_pipeline import VideoPipeline

_COLUMNS = dict.fromkeys(("video", "caption", "error", "warning"), str)
_TIMED_COLUMNS = {"video": str, "start": float, "end": float} | _COLUMNS
_WORK_PER_REWRITE = 20  # so that rewriting a long table takes at most a twentieth of the time

Row = dict[str, Any]
_Results = dict[Footage, Row]  # by absolute path


@dataclass(frozen=True)
class _Overrides(Settings):
    scenes: SceneRule = SceneRule()


class VideoCaptioner:
    def __init__(self, saved: SavedModel) -> None:
        if not saved.features.takes_video:
            raise InputError(
                f"This model was trained on the imported features {saved.features.name}, from an "
                "unnamed network, so it can't take raw video. Import them again with --network, "
                "and name that set with --features."
            )
        self._saved, self._features = saved, pinned(replace(saved.features, imported=False))
        self._pipeline = VideoPipeline(self._features, partial(CaptionStage, saved))

    def key(self) -> str:
        """Of all that shapes its captions."""
        return digest([self._saved.digest(), self._features, VERSION])

    def results(self, wanted: Iterable[Footage], allow_ray: bool) -> Generator[tuple[Footage, Row]]:
        """Each once, in any order, by its absolute path, with `caption` or `error`."""
        streams = tuple(self._features.streams)
        distinct = dict.fromkeys(map(Footage.absolute, wanted))  # workers have another folder
        for job in self._pipeline.run(
            [VideoJob(v, streams, span) for v, span in distinct], allow_ray
        ):
            remark = {"warning": job.warning} if job.warning else {}
            yield (
                job.footage,
                {"error": job.error} if job.error else {"caption": job.caption} | remark,
            )

    def rows(self, videos: Sequence[Location]) -> list[Row]:
        """For each video in turn, in this process, with nothing stored."""
        wanted = list(map(Footage, videos))
        return _in_order(wanted, dict(self.results(wanted, allow_ray=False)))


def caption(
    model: str,
    paths: Sequence[str],
    out: Location | None = None,
    overrides: Sequence[str] = (),
    set_name: str | None = None,
    scenes: bool = False,
) -> list[Row]:
    videos = expand_videos(paths)
    cutting, changes = split_overrides(parse_overrides(overrides), "scenes")
    rule = validate(_Overrides, cutting, "overrides").scenes
    if out:
        check_table_path(out)
    if out and out.suffix.lower() in SUBTITLES:
        scenes = True
        if videos[1:]:
            raise InputError(
                f"{out} holds one video's subtitles, and there are {len(videos)}. "
                "Name one video, or write .csv, .jsonl or .parquet."
            )
    if cutting and not scenes:
        raise InputError("overrides: scenes.* means nothing without --scenes. Add that flag.")
    captioner, results = VideoCaptioner(open_model(model, changes, set_name)), _Results()
    wanted = _scenes(videos, rule, results) if scenes else list(map(Footage, videos))

    def write() -> None:
        if out and results:
            write_table(_in_order(wanted, results), _TIMED_COLUMNS if scenes else _COLUMNS, out)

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
    finally:
        write()
    return _in_order(wanted, results)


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
    captioner: VideoCaptioner, wanted: Sequence[Footage], results: _Results
) -> Generator[tuple[Footage, Row]]:
    """Puts what is known already in `results`; yields the rest, and stores its captions."""
    left = [own for own in map(Footage.absolute, wanted) if own not in results]
    if len(left) < 2:  # nothing to continue
        yield from captioner.results(left, False)
        return
    require_shared(written=[home()])
    store = CaptionStore(captioner.key())
    (keys, errors), stored = video_keys(left), store.read()
    if earlier := {footage: stored[key] for footage, key in keys.items() if key in stored}:
        note(f"{len(earlier)} of {len(keys)} captions are from an earlier run.")
    results |= earlier | {footage: {"error": error} for footage, error in errors.items()}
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
