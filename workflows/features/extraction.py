"""Looking up clips' features in the store, and computing those that it lacks."""

from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace

from components.base.errors import InputError, name_some
from components.base.lazy import lazy_imports
from components.base.progress import note
from components.data.clips import SPLITS, Clip, Dataset
from components.data.feature_set import FeatureSet
from components.data.span import Footage
from components.extractors.weights import pinned
from infra.ray.sharing import require_shared_home
from infra.stores.feature_catalog import FeatureCatalog
from infra.stores.feature_store import ClipKey, Entry, StreamStore
from infra.stores.parts import PartWriter
from workflows.features.imported import imported_entries, imported_key
from workflows.features.stored import ExtractionReport, StoredClips, StoredDataset
from workflows.features.video_keys import video_keys

with lazy_imports():
    from components.extractors.stages import VideoJob
    from workflows.features.video_pipeline import VideoPipeline


_Indexes = dict[str, dict[ClipKey, Entry]]  # by stream or view


def ensure_features(dataset: Dataset, clips: Sequence[Clip], features: FeatureSet) -> StoredDataset:
    """Returns those of the clips that have features, and tells the user about the others."""
    require_shared_home()
    report = ExtractionReport()
    if features.imported:
        keys = {clip: imported_key(clip) for clip in clips}
        indexes = {n: imported_entries(dataset, store) for n, store in _stores(features).items()}
        splits = _by_split(features, keys, indexes)
        found = {clip.id for stored in splits.values() for clip in stored.clips}
        report.missing = [clip.id for clip in clips if clip.id not in found]
        if not found and features.takes_video and any(clip.video for clip in clips):
            note(f"Nothing of {dataset.source} is imported, so its videos are used.")
            as_video = replace(features, name=f"{features.name}-from-video", imported=False)
            return ensure_features(dataset, clips, as_video)
        lacking, remedy = f"features in {features.name}", "Run `reelcap import-features` on it."
    else:
        report.missing = [clip.id for clip in clips if clip.video is None]
        features = pinned(features) if len(report.missing) < len(clips) else features
        splits = _extracted(clips, features, report)
        lacking, remedy = "video file", "Put the videos in its folder, or import features."
    usable = sum(map(len, splits.values()))
    report.cached = usable - report.extracted
    for problem in (*report.warnings, *report.errors.values()):
        note(problem)
    for name in features.streams:
        entries = (entry for stored in splits.values() for entry in stored.entries[name])
        if absent := sum(not entry.steps for entry in entries):
            note(f"{absent} of {usable} clips have no {name}, which is masked for them.")
    if report.missing:
        summary = (
            f"{dataset.source}: {len(report.missing)} of {len(clips)} clips have no {lacking} "
            f"({name_some(report.missing)})."
        )
        if len(report.missing) == len(clips):
            raise InputError(f"{summary} {remedy}")
        note(f"{summary} Going on without them.")
    return StoredDataset(dataset, features, splits, report)


def _extracted(
    clips: Sequence[Clip], features: FeatureSet, report: ExtractionReport
) -> dict[str, StoredClips]:
    if not features.training_frames or features.training_frames == features.frames:
        return _by_split(features, *_extract_missing(clips, features, report))
    own = replace(features, frames=features.training_frames)
    training = _extracted([clip for clip in clips if clip.split == "train"], own, report)
    others = [clip for clip in clips if clip.split != "train"]
    held_out = _extracted(others, replace(features, training_frames=None), report)
    return held_out | {"train": training["train"]}


def _extract_missing(
    clips: Sequence[Clip], features: FeatureSet, report: ExtractionReport
) -> tuple[dict[Clip, ClipKey], _Indexes]:
    videos = {footage: _wanted(clip, features) for clip in clips if (footage := clip.footage)}
    if videos:
        FeatureCatalog().record(features)
    keys, errors = video_keys(videos)
    report.errors |= errors
    stores = _stores(features)
    indexes = {name: store.index() for name, store in stores.items()}
    lacking = {
        video: streams
        for video, key in keys.items()
        if (streams := tuple(name for name in videos[video] if key not in indexes[name]))
    }
    if lacking:
        _run_pipeline(features, lacking, keys, stores, report)
        indexes = {name: store.index() for name, store in stores.items()}
    readable = ((clip, clip.footage) for clip in clips)
    return {
        clip: keys[footage] for clip, footage in readable if footage in keys and footage
    }, indexes


def _run_pipeline(
    features: FeatureSet,
    lacking: dict[Footage, tuple[str, ...]],
    keys: dict[Footage, ClipKey],
    stores: dict[str, StreamStore],
    report: ExtractionReport,
) -> None:
    needed = {name for streams in lacking.values() for name in streams}
    sources = dict(map(features.source_of, sorted(needed)))
    streams = {name: stream for name, stream in features.streams.items() if name in sources}
    augment = features.augment if any(sources.values()) else 0
    pipeline = VideoPipeline.for_features(replace(features, streams=streams, augment=augment))
    with ExitStack() as stack:
        writers = {
            name: stack.enter_context(closing(PartWriter(stores[name].append_missing)))
            for name in needed
        }
        for job in pipeline.run([VideoJob(v, names, span) for (v, span), names in lacking.items()]):
            if job.error:
                report.errors[job.footage] = job.error
                continue
            report.extracted += 1
            report.warnings += [job.warning] if job.warning else []
            for name, values in job.features.items():
                writers[name].add(keys[job.footage], values, values.values.nbytes)


def _wanted(clip: Clip, features: FeatureSet) -> list[str]:
    return [*features.streams, *(features.views() if clip.split == "train" else ())]


def _stores(features: FeatureSet) -> dict[str, StreamStore]:
    catalog = FeatureCatalog()
    return {name: catalog.stream(features, name) for name in (*features.streams, *features.views())}


def _by_split(
    features: FeatureSet, keys: dict[Clip, ClipKey], indexes: _Indexes
) -> dict[str, StoredClips]:
    # Published audio features simply leave out the clips that have no sound.
    absent = {
        name: Entry.absent(next(iter(indexes[name].values())).width)
        for name, stream in features.streams.items()
        if features.imported and stream.may_be_absent and indexes[name]
    }
    splits = {split: StoredClips([], {name: [] for name in features.streams}) for split in SPLITS}
    splits["train"].augmented.extend({} for _ in range(features.augment))
    for clip, key in keys.items():
        wanted, stored = _wanted(clip, features), splits[clip.split]
        entries = [indexes[name].get(key) for name in wanted]
        if any(entries) and all(
            e or name in absent for name, e in zip(wanted, entries, strict=True)
        ):
            stored.clips.append(clip)
            for name, entry in zip(wanted, entries, strict=True):
                stream, view = features.source_of(name)
                target = stored.augmented[view - 1] if view else stored.entries
                target.setdefault(stream, []).append(entry or absent[name])
    return splits
