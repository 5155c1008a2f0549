"""`reelcap caption`: captions for raw videos, from nothing but a model folder."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from components.errors import InputError
from components.extractors.stages import VideoJob
from components.extractors.weights import pinned
from components.media.discover import expand_videos
from components.model_folder import SavedModel
from components.training.clips import ClipSet, Room, StreamTable
from components.validation import parse_overrides
from infra.tables import check_table_path, write_table
from workflows.models import open_model
from workflows.video_pipeline import VideoPipeline

_VIDEOS_PER_SEARCH = 256

Row = dict[str, str]


class VideoCaptioner:
    def __init__(self, saved: SavedModel) -> None:
        if not saved.features.takes_video:
            raise InputError(
                f"This model was trained on the imported features {saved.features.name}, from an "
                "unnamed network, so it can't take raw video. Import them again with --network, "
                "and name that set with --features."
            )
        self._saved = saved
        self._pipeline = VideoPipeline(pinned(replace(saved.features, imported=False)))

    def rows(self, videos: Sequence[Path], allow_ray: bool) -> list[Row]:
        """For each video in turn: `video`, with `caption` or `error`."""
        streams = tuple(self._saved.features.streams)
        # Workers have another current folder.
        jobs = [VideoJob(path, streams) for path in dict.fromkeys(v.absolute() for v in videos)]
        done = self._pipeline.run(jobs, allow_ray)
        results: dict[Path, Row] = {}
        while chunk := list(itertools.islice(done, _VIDEOS_PER_SEARCH)):
            results |= {job.video: {"error": job.error} for job in chunk if job.error}
            if good := [job for job in chunk if not job.error]:
                captions = zip(good, self._caption(good), strict=True)
                results |= {job.video: {"caption": caption} for job, caption in captions}
        return [{"video": str(video)} | results[video.absolute()] for video in videos]

    def _caption(self, jobs: list[VideoJob]) -> list[str]:
        saved, streams = self._saved, {}
        for name in jobs[0].features:
            streams[name] = StreamTable.of(
                [j.features[name] for j in jobs], Room(saved.model.device)
            )
        clips = ClipSet([str(job.video) for job in jobs], streams)
        saved.require_widths(clips.widths, "its network")
        return list(saved.captions(clips))


def caption(
    model: str,
    paths: Sequence[str],
    out: Path | None = None,
    overrides: Sequence[str] = (),
    set_name: str | None = None,
) -> list[Row]:
    videos = expand_videos(paths)
    if out:
        check_table_path(out)
    rows = VideoCaptioner(open_model(model, parse_overrides(overrides), set_name)).rows(
        videos, True
    )
    if out:
        write_table(rows, ("video", "caption", "error"), out)
    return rows
