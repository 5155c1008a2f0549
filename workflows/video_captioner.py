"""A trained model behind its feature networks: from raw videos to captions."""

from collections.abc import Generator, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from components import VERSION
from components.decoding.caption_stage import CaptionStage
from components.errors import InputError
from components.extractors.stages import VideoJob
from components.extractors.weights import pinned
from components.locations import Location
from components.media.span import Footage
from components.saved_model import SavedModel
from components.settings import digest
from workflows.video_pipeline import VideoPipeline

Row = dict[str, Any]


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
        found = dict(self.results(map(Footage, videos), allow_ray=False))
        return [{"video": str(video)} | found[Footage(video.absolute())] for video in videos]
