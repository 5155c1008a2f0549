"""From raw videos to captions: a model behind its feature networks, or one that is shown frames."""

from collections.abc import Generator, Iterable
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any

from components import VERSION
from components.base.digest import digest
from components.base.errors import InputError
from components.data.feature_set import Features, FeatureSet
from components.data.frame_rule import FrameRule
from components.data.span import Footage
from components.extractors.stages import VideoJob
from components.extractors.weights import pinned
from components.model_folder.saved_model import SavedModel
from infra.stores.feature_catalog import FeatureCatalog
from infra.stores.feature_store import ClipKey
from infra.stores.parts import PartWriter
from workflows.captioning.caption_stage import CaptionStage
from workflows.captioning.picture_stages import AskingStage, picking_stage
from workflows.captioning.pretrained import PictureModel
from workflows.config.user_code import share_user_code
from workflows.features.video_keys import video_keys
from workflows.features.video_pipeline import VideoPipeline

Row = dict[str, Any]


class VideoCaptioner:
    def __init__(
        self,
        model: SavedModel | PictureModel,
        top: int | None = None,
        reusable: FeatureSet | None = None,
    ) -> None:
        """With `top`, a result lists so many `candidates`.

        If the model computes the stream of the `reusable` set anyway, that goes into the store.
        """
        self._model, self._top = model, top
        self._kept: str | None = None
        if isinstance(model, PictureModel):
            self._source: FeatureSet | FrameRule = model.frames
            stages = partial(picking_stage, model.frames), partial(AskingStage, model)
            self._pipeline = VideoPipeline(stages, model.frames.count, (), 2 * model.requests)
            return
        if not model.features.takes_video:
            raise InputError(
                f"This model was trained on the imported features {model.features.name}, from an "
                "unnamed network, so it can't take raw video. Import them again with --network, "
                "and name that set with --features."
            )
        self._source = features = pinned(replace(model.features, imported=False))
        keys = {reusable.key(name) for name in reusable.streams} if reusable else set()
        self._kept = next((name for name in features.streams if features.key(name) in keys), None)
        stage = partial(CaptionStage, model, top, self._kept)
        self._pipeline = VideoPipeline.for_features(features, stage)

    def load_networks(self) -> None:
        """Does now what the first video would otherwise wait for."""
        self._pipeline.load()

    def key(self) -> str:
        """Returns a hash of all that shapes its captions."""
        return digest([self._model.digest(), self._source, self._top, VERSION])

    def results(self, wanted: Iterable[Footage], allow_ray: bool) -> Generator[tuple[Footage, Row]]:
        """Yields each once, in any order, by its absolute path, with `caption` or `error`."""
        if isinstance(self._model, PictureModel):
            allow_ray = allow_ray and not self._model.requests  # or each worker would send as many
        elif allow_ray:
            share_user_code(self._model.recipe.method)
        streams = tuple(self._source.streams) if isinstance(self._source, FeatureSet) else ()
        distinct = dict.fromkeys(map(Footage.absolute, wanted))  # workers have another folder
        jobs = [VideoJob(video, streams, span) for video, span in distinct]
        with closing(PartWriter(self._store)) as writer:
            for job in self._pipeline.run(jobs, allow_ray):
                if self._kept and (kept := job.features.get(self._kept)):
                    for key in video_keys([job.footage.real()])[0].values():
                        writer.add(key, kept, kept.values.nbytes)
                yield job.footage, self._row(job)

    def _store(self, rows: dict[ClipKey, Features]) -> None:
        assert self._kept and isinstance(self._source, FeatureSet)
        FeatureCatalog().stream(self._source, self._kept).append_missing(rows)

    def _row(self, job: VideoJob) -> Row:
        if job.error:
            return {"error": job.error}
        row: Row = {"caption": job.captions[0].caption}
        if self._top:
            row["candidates"] = [candidate._asdict() for candidate in job.captions[: self._top]]
        return row | ({"warning": job.warning} if job.warning else {})
