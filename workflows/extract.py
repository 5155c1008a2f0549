"""`reelcap extract`: computes the features that the store lacks."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import dataclass, field, replace
from typing import Any

from components.datasets.table import Clip, Dataset
from components.errors import InputError, name_some
from components.extractors.feature_set import FeatureSet
from components.extractors.weights import pinned
from components.locations import Location
from components.media.span import Footage
from components.progress import note
from components.validation import parse_overrides
from infra.feature_catalog import FeatureCatalog
from infra.feature_store import ClipKey, Entry, StreamStore
from infra.parts import PartWriter
from infra.sharing import require_shared_home
from workflows.datasets import annotation_files, read_dataset
from workflows.imported import imported_entries, imported_key
from workflows.presets import load_feature_set, override_features, split_overrides
from workflows.video_keys import video_keys

_Indexes = dict[str, dict[ClipKey, Entry]]


@dataclass
class Extraction:
    """The clips that have every stream, and what became of the others."""

    features: FeatureSet
    clips: list[Clip] = field(default_factory=list)
    entries: dict[str, list[Entry]] = field(default_factory=dict)  # by stream, one per clip
    views: dict[str, dict[str, Entry]] = field(default_factory=dict)  # by view, then by clip id
    extracted: int = 0
    missing: list[str] = field(default_factory=list)  # clip ids
    errors: dict[Footage, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)  # of damaged videos, as they are extracted

    def require(self, split: str) -> None:
        if not any(clip.split == split for clip in self.clips):
            raise InputError(
                f"No {split} clip has features in {self.features.name}. "
                "Add or repair their videos, or import their features."
            )

    def report(self) -> dict[str, Any]:
        return {
            "extracted": self.extracted,
            "cached": len(self.clips) - self.extracted,
            "failed": len(self.errors),
            "missing": len(self.missing),
            "missing_clips": self.missing,
            "errors": [{"video": str(path), "error": why} for path, why in self.errors.items()],
            "warnings": self.warnings,
        }


def extract(source: Location, set_name: str, overrides: Sequence[str] = ()) -> dict[str, Any]:
    _, changes = split_overrides(parse_overrides(overrides), "seed")  # nothing here is random
    features = override_features(load_feature_set(set_name), changes)
    dataset = read_dataset(source)
    return ensure_features(dataset, dataset.clips, features).report() | annotation_files(dataset)


def ensure_features(dataset: Dataset, clips: Sequence[Clip], features: FeatureSet) -> Extraction:
    """Looks up the features of `clips`, and extracts those that can be and aren't stored."""
    require_shared_home()
    catalog = FeatureCatalog()
    if features.imported:
        result = Extraction(features)
        stores = _stores(features, catalog)
        stored = {name: imported_entries(dataset, store) for name, store in stores.items()}
        _collect(result, {clip: imported_key(clip) for clip in clips}, stored)
        found = {clip.id for clip in result.clips}
        result.missing = [clip.id for clip in clips if clip.id not in found]
        if not found and features.takes_video and any(clip.video for clip in clips):
            note(f"Nothing of {dataset.source} is imported, so its videos are used.")
            as_video = replace(features, name=f"{features.name}-from-video", imported=False)
            return ensure_features(dataset, clips, as_video)
        lacking, remedy = f"features in {features.name}", "Run `reelcap import-features` on it."
    else:
        result = _extract_missing(clips, features, catalog)
        lacking, remedy = "video file", "Put the videos in its folder, or import features."
    for problem in (*result.warnings, *result.errors.values()):
        note(problem)
    for name, entries in result.entries.items():
        if absent := sum(not entry.steps for entry in entries):
            note(f"{absent} of {len(entries)} clips have no {name}, which is masked for them.")
    if result.missing:
        summary = (
            f"{dataset.source}: {len(result.missing)} of {len(clips)} clips have no {lacking} "
            f"({name_some(result.missing)})."
        )
        if len(result.missing) == len(clips):
            raise InputError(f"{summary} {remedy}")
        note(f"{summary} Going on without them.")
    return result


def _extract_missing(
    clips: Sequence[Clip], features: FeatureSet, catalog: FeatureCatalog
) -> Extraction:
    result = Extraction(features, missing=[clip.id for clip in clips if clip.video is None])
    videos = {own: _wanted(clip, features) for clip in clips if (own := clip.footage)}
    if not videos:
        return result
    result.features = features = pinned(features)
    catalog.record(features)
    keys, result.errors = video_keys(videos)
    stores = _stores(features, catalog)
    stored = _indexes(stores)
    lacking = {
        video: streams
        for video, key in keys.items()
        if (streams := tuple(name for name in videos[video] if key not in stored[name]))
    }
    if lacking:
        _run_pipeline(result, lacking, keys, stores)
        stored = _indexes(stores)
    _collect(
        result, {clip: keys[own] for clip in clips if (own := clip.footage) in keys and own}, stored
    )
    return result


def _run_pipeline(
    result: Extraction,
    lacking: dict[Footage, tuple[str, ...]],
    keys: dict[Footage, ClipKey],
    stores: dict[str, StreamStore],
) -> None:
    # Imported here, so that a run with nothing to extract doesn't wait for PyTorch.
    from components.extractors.stages import VideoJob
    from workflows.video_pipeline import VideoPipeline

    needed = {name for streams in lacking.values() for name in streams}
    sources = dict(map(result.features.source_of, sorted(needed)))
    streams = {name: stream for name, stream in result.features.streams.items() if name in sources}
    augment = result.features.augment if any(sources.values()) else 0
    pipeline = VideoPipeline(replace(result.features, streams=streams, augment=augment))
    with ExitStack() as stack:
        writers = {
            name: stack.enter_context(closing(PartWriter(stores[name].append_missing)))
            for name in needed
        }
        for job in pipeline.run([VideoJob(v, names, span) for (v, span), names in lacking.items()]):
            if job.error:
                result.errors[job.footage] = job.error
                continue
            result.extracted += 1
            result.warnings += [job.warning] if job.warning else []
            for name, values in job.features.items():
                writers[name].add(keys[job.footage], values, values.values.nbytes)


def _wanted(clip: Clip, features: FeatureSet) -> list[str]:
    return [*features.streams, *(features.views() if clip.split == "train" else ())]


def _stores(features: FeatureSet, catalog: FeatureCatalog) -> dict[str, StreamStore]:
    return {name: catalog.stream(features, name) for name in (*features.streams, *features.views())}


def _indexes(stores: dict[str, StreamStore]) -> _Indexes:
    return {name: store.index() for name, store in stores.items()}


def _collect(result: Extraction, keys: dict[Clip, ClipKey], stored: _Indexes) -> None:
    features = result.features
    # Published audio features simply leave out the clips that have no sound.
    absent = {
        name: Entry.absent(next(iter(stored[name].values())).width)
        for name, stream in features.streams.items()
        if features.imported and stream.may_be_absent and stored[name]
    }
    whole = {
        clip: key
        for clip, key in keys.items()
        if all(key in stored[name] or name in absent for name in _wanted(clip, features))
        and any(key in index for index in stored.values())
    }
    result.clips = list(whole)
    for name in features.streams:
        result.entries[name] = [stored[name].get(key) or absent[name] for key in whole.values()]
    for name in features.views():
        result.views[name] = {c.id: stored[name][k] for c, k in whole.items() if c.split == "train"}
