"""The `match` of each row of `caption --match`."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from components.data.clips import Clip, Dataset
from components.data.feature_set import FeatureSet
from components.data.span import Footage
from components.extractors.stages import VideoJob
from components.extractors.weights import pinned
from components.matching.frames import ClipFrames
from components.model_folder.saved_model import SavedModel
from components.settings.base import Settings
from components.settings.trees import Tree
from components.settings.validation import validate
from workflows.captioning.inputs import Wanted
from workflows.captioning.pretrained import PictureModel
from workflows.config.presets import load_feature_set
from workflows.features.video_pipeline import VideoPipeline
from workflows.matching.default_set import default_set
from workflows.matching.matcher import Matcher


@dataclass(frozen=True)
class _Match(Settings):
    features: str | None = None


@dataclass(frozen=True)
class _Overrides(Settings):
    match: _Match = _Match()


class CaptionMatcher:
    def __init__(
        self, changes: Tree, wanted: Wanted, model: SavedModel | PictureModel | None
    ) -> None:
        """Takes the overrides under `match`, and the captioner if any video needs it."""
        name = validate(_Overrides, changes, "overrides").match.features
        computed = None
        if isinstance(model, SavedModel):
            computed = pinned(replace(model.features, imported=False))
        named = load_feature_set(name) if name else None
        self._matcher = Matcher(named or default_set(wanted.footage, computed))

    def reusable(self, wanted: Wanted) -> FeatureSet | None:
        """Returns the features that a captioner should store, if it computes them anyway."""
        return None if wanted.labels else self._matcher.features

    def add_matches(self, wanted: Wanted) -> None:
        captioned = [footage for footage, row in wanted.results.items() if "caption" in row]
        seen, frames = (self._unstored if wanted.labels else self._stored)(captioned)
        if frames:
            captions = [wanted.results[footage]["caption"] for footage in seen]
            matches = self._matcher.matches(frames, range(len(seen)), captions)
            for footage, match in zip(seen, matches, strict=True):
                wanted.results[footage] = wanted.results[footage] | {"match": match}

    def _stored(self, wanted: Sequence[Footage]) -> tuple[list[Footage], ClipFrames | None]:
        clips = {Clip(str(f), f.real().video, "test", (), span=f.span): f for f in wanted}
        data, frames = self._matcher.stored_frames(Dataset(Path(), (), tuple(clips), False, (), ()))
        return [clips[clip] for clip in data.clips], frames

    def _unstored(self, wanted: Sequence[Footage]) -> tuple[list[Footage], ClipFrames | None]:
        features = self._matcher.features
        [stream], pipeline = features.streams, VideoPipeline.for_features(features)
        jobs = pipeline.run([VideoJob(video, (stream,), span) for video, span in wanted], False)
        found = {job.footage: job.features[stream].values for job in jobs if not job.error}
        if not (values := list(found.values())):
            return [], None
        counts, width = list(map(len, values)), values[0].shape[1]
        return list(found), self._matcher.frames(counts, enumerate(values), width)
