"""`reelcap caption`: captions for raw videos, from nothing but a model folder."""

import time
from collections.abc import Generator, Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from functools import partial

from components import VERSION
from components.decoding.caption_stage import CaptionStage
from components.errors import InputError
from components.extractors.stages import VideoJob
from components.extractors.weights import pinned
from components.locations import Location
from components.media.discover import expand_videos
from components.model_folder import SavedModel
from components.progress import note
from components.settings import digest
from components.validation import parse_overrides
from infra import parts
from infra.caption_store import CaptionStore
from infra.tables import check_table_path, write_table
from workflows.models import open_model
from workflows.video_keys import video_keys
from workflows.video_pipeline import VideoPipeline

_COLUMNS = ("video", "caption", "error")
_WORK_PER_REWRITE = 20  # so that rewriting a long table takes at most a twentieth of the time

Row = dict[str, str]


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

    def results(
        self, videos: Iterable[Location], allow_ray: bool
    ) -> Generator[tuple[Location, Row]]:
        """Each video once, in any order, by its absolute path, with `caption` or `error`."""
        streams = tuple(self._features.streams)
        # Workers have another current folder.
        jobs = [VideoJob(path, streams) for path in dict.fromkeys(v.absolute() for v in videos)]
        for job in self._pipeline.run(jobs, allow_ray):
            yield job.video, {"error": job.error} if job.error else {"caption": job.caption}

    def rows(self, videos: Sequence[Location]) -> list[Row]:
        """For each video in turn, in this process, with nothing stored."""
        return _in_order(videos, dict(self.results(videos, allow_ray=False)))


def caption(
    model: str,
    paths: Sequence[str],
    out: Location | None = None,
    overrides: Sequence[str] = (),
    set_name: str | None = None,
) -> list[Row]:
    videos = expand_videos(paths)
    if out:
        check_table_path(out)
    captioner = VideoCaptioner(open_model(model, parse_overrides(overrides), set_name))
    results: dict[Location, Row] = {}
    due = time.monotonic() + parts.PART_SECONDS
    fresh = _resumed(captioner, videos, results) if videos[1:] else captioner.results(videos, False)
    try:
        for video, result in fresh:
            results[video] = result
            if out and (now := time.monotonic()) > due:
                write_table(_in_order(videos, results), _COLUMNS, out)
                due = now + max(parts.PART_SECONDS, _WORK_PER_REWRITE * (time.monotonic() - now))
    finally:
        fresh.close()
        rows = _in_order(videos, results)
        if out and rows:
            write_table(rows, _COLUMNS, out)
    return rows


def _resumed(
    captioner: VideoCaptioner, videos: Sequence[Location], results: dict[Location, Row]
) -> Generator[tuple[Location, Row]]:
    """Puts what is known already in `results`; yields the rest, and stores its captions."""
    store = CaptionStore(captioner.key())
    (keys, errors), stored = video_keys(video.absolute() for video in videos), store.read()
    results |= {video: {"caption": stored[key]} for video, key in keys.items() if key in stored}
    if results:
        note(f"{len(results)} of {len(keys)} videos have their captions from an earlier run.")
    results |= {video: {"error": error} for video, error in errors.items()}
    with closing(parts.PartWriter(store.append)) as writer:
        for video, result in captioner.results([v for v in keys if v not in results], True):
            if "caption" in result:
                writer.add(keys[video], result["caption"])
            yield video, result


def _in_order(videos: Sequence[Location], results: dict[Location, Row]) -> list[Row]:
    found = ((video, results.get(video.absolute())) for video in videos)
    return [{"video": str(video)} | result for video, result in found if result]
