"""A trained model behind its feature networks: from raw videos to captions."""

from collections.abc import Generator, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from components import VERSION
from components.base.digest import digest
from components.base.errors import InputError
from components.data.span import Footage
from components.extractors.stages import VideoJob
from components.extractors.weights import pinned
from components.model_folder.saved_model import SavedModel
from workflows.captioning.caption_stage import CaptionStage
from workflows.config.user_code import share_user_code
from workflows.features.video_pipeline import VideoPipeline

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
        """Returns a hash of all that shapes its captions."""
        return digest([self._saved.digest(), self._features, VERSION])

    def results(self, wanted: Iterable[Footage], allow_ray: bool) -> Generator[tuple[Footage, Row]]:
        """Yields each once, in any order, by its absolute path, with `caption` or `error`."""
        if allow_ray:
            share_user_code(self._saved.recipe.method)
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
