"""From raw videos to captions: a model behind its feature networks, or one that is shown frames."""

from collections.abc import Generator, Iterable
from dataclasses import replace
from functools import partial
from typing import Any

from components import VERSION
from components.base.digest import digest
from components.base.errors import InputError
from components.data.feature_set import FeatureSet
from components.data.frame_rule import FrameRule
from components.data.span import Footage
from components.extractors.stages import VideoJob
from components.extractors.weights import pinned
from components.model_folder.saved_model import SavedModel
from workflows.captioning.caption_stage import CaptionStage
from workflows.captioning.picture_stages import AskingStage, picking_stage
from workflows.captioning.pretrained import PictureModel
from workflows.config.user_code import share_user_code
from workflows.features.video_pipeline import VideoPipeline

Row = dict[str, Any]


class VideoCaptioner:
    def __init__(self, model: SavedModel | PictureModel) -> None:
        self._model = model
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
        self._pipeline = VideoPipeline.for_features(features, partial(CaptionStage, model))

    def key(self) -> str:
        """Returns a hash of all that shapes its captions."""
        return digest([self._model.digest(), self._source, VERSION])

    def results(self, wanted: Iterable[Footage], allow_ray: bool) -> Generator[tuple[Footage, Row]]:
        """Yields each once, in any order, by its absolute path, with `caption` or `error`."""
        if isinstance(self._model, PictureModel):
            allow_ray = allow_ray and not self._model.requests  # or each worker would send as many
        elif allow_ray:
            share_user_code(self._model.recipe.method)
        streams = tuple(self._source.streams) if isinstance(self._source, FeatureSet) else ()
        distinct = dict.fromkeys(map(Footage.absolute, wanted))  # workers have another folder
        for job in self._pipeline.run(
            [VideoJob(v, streams, span) for v, span in distinct], allow_ray
        ):
            remark = {"warning": job.warning} if job.warning else {}
            yield (
                job.footage,
                {"error": job.error} if job.error else {"caption": job.caption} | remark,
            )
