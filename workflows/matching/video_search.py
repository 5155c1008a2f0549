"""A folder of videos, ready to be searched by text."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from components.base.errors import InputError, VideoError
from components.base.progress import note
from components.data.clips import Clip, Dataset
from components.data.feature_set import FeatureSet
from components.data.scene_rule import SceneRule
from components.data.span import WHOLE
from components.datasets.layout import NoAnnotationsError
from components.io.locations import Location
from components.matching.clip_search import ClipSearch
from components.settings.trees import Tree
from workflows.config.datasets import read_any_captions, unlabelled
from workflows.features.scenes import scenes_of
from workflows.matching.matcher import Matcher


class VideoSearch:
    def __init__(
        self, source: Location, named: FeatureSet | None, changes: Tree, scenes: SceneRule | None
    ) -> None:
        self.errors = list[dict[str, str]]()
        if named and named.imported:
            if scenes:
                raise InputError("Imported features have no scenes. Leave out --scenes.")
            dataset = read_any_captions(source)
        else:
            dataset = unlabelled(source)
            dataset = _with_captions(self._cut(dataset, scenes) if scenes else dataset)
        self._matcher = matcher = Matcher.for_clips(dataset.clips, named, changes)
        data, frames = matcher.stored_frames(dataset)
        self.errors += data.report.as_json()["errors"]
        if frames is None:
            raise InputError(f"No video of {source} could be read. Replace or remove them.")
        self._clips = data.clips
        self._search = ClipSearch(frames, [clip.captions for clip in self._clips])

    def find(self, queries: Sequence[str], top: int) -> list[dict[str, Any]]:
        vectors = self._matcher.texts.unstored(queries)
        found = (self._search.best(*pair, top) for pair in zip(queries, vectors, strict=True))
        return [
            {"query": query, "results": [self._result(*pair) for pair in best]}
            | ({"errors": self.errors} if self.errors else {})
            for query, best in zip(queries, found, strict=True)
        ]

    def _cut(self, dataset: Dataset, rule: SceneRule) -> Dataset:
        found, clips = scenes_of((clip.video for clip in dataset.clips if clip.video), rule), []
        for clip in dataset.clips:
            assert clip.video
            if isinstance(spans := found[clip.video], VideoError):
                note(str(spans))
                self.errors.append({"video": clip.id, "error": str(spans)})
            else:
                clips += [replace(clip, span=span) for span in spans]
        return replace(dataset, clips=tuple(clips))

    def _result(self, position: int, score: float) -> dict[str, Any]:
        clip = self._clips[position]
        times = clip.span._asdict() if clip.span else {}
        caption = {"caption": clip.captions[0]} if clip.captions else {}
        return {"video": clip.id, "score": score} | times | caption


def _with_captions(dataset: Dataset) -> Dataset:
    """Gives each video or scene the captions that the folder has of it."""
    if not dataset.source.is_dir():
        return dataset
    by_video = defaultdict[Location | None, list[Clip]](list)
    try:
        for clip in read_any_captions(dataset.source).clips:
            by_video[clip.video].append(clip)
    except NoAnnotationsError:
        return dataset
    except InputError as error:
        note(f"Only the pictures are searched, since no captions could be read: {error}")

    def captions(clip: Clip) -> tuple[str, ...]:
        start, end = clip.span or WHOLE
        spans = ((other.span or WHOLE, other.captions) for other in by_video.get(clip.video, ()))
        return tuple(text for (a, b), texts in spans if a < end and start < b for text in texts)

    return replace(dataset, clips=tuple(replace(c, captions=captions(c)) for c in dataset.clips))
