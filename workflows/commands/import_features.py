"""`reelcap import-features`: puts published features in the store."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from functools import partial
from typing import Any

from components.base.errors import InputError, name_some
from components.base.lazy import lazy_imports
from components.base.progress import note, progress
from components.data.clips import Clip, Dataset
from components.data.feature_set import Features, FeatureSet, Stream, kind_for
from components.data.frame_rule import MOST_FRAMES, FrameRule
from components.datasets.names import ClipNames
from components.extractors.published import Loaders, open_published
from components.extractors.weights import network_folder, pinned_stream
from components.io.locations import Location
from components.io.transfer import local_copy
from infra.stores.feature_catalog import FeatureCatalog
from infra.stores.parts import PartWriter
from workflows.config.datasets import annotation_files, read_dataset
from workflows.config.shipped import shipped
from workflows.features.imported import imported_entries, imported_key

with lazy_imports():
    from components.extractors.motion import frames_per_window


def import_features(
    dataset_source: Location,
    source: Location,
    set_name: str,
    stream: str = "image",
    network: str | None = None,
) -> dict[str, Any]:
    if set_name in shipped("feature_sets"):
        raise InputError(f"{set_name} is a set that reelcap extracts. Choose another --features.")
    dataset, catalog = read_dataset(dataset_source), FeatureCatalog()
    with local_copy(source) as local, open_published(local) as loaders:
        may_be_empty = Stream(kind=kind_for(stream)).may_be_absent
        found = _match(dataset, loaders, source)
        matched = {clip: partial(load, may_be_empty) for clip, load in found.items()}
        # Every array is checked before any is stored, so a bad file changes nothing.
        with progress("Checking", len(matched), "clips") as bar:
            shapes = {}
            for clip, load in matched.items():
                shapes[clip.id] = load().values.shape
                bar.advance()
        earlier = catalog.imported_set(set_name)
        filled = {clip: shape for clip, shape in shapes.items() if shape[0]}
        if not filled:
            raise InputError(f"Every array in {source} is empty. Leave this stream out.")
        steps = sorted(shape[0] for shape in filled.values())[len(filled) // 2]
        features = _with_stream(earlier, set_name, stream, network, steps)
        store = catalog.stream(features, stream)
        width = _checked_width(filled, [entry.width for entry in store.index().values()], source)
        before = imported_entries(dataset, store)
        catalog.record(features)
        with (
            closing(PartWriter(store.append)) as parts,
            progress("Storing", len(matched), "clips") as bar,
        ):
            for clip, load in matched.items():
                values = load().values.reshape(-1, width)
                parts.add(imported_key(clip), Features(values), values.nbytes)
                bar.advance()
    if replaced := sum(imported_key(clip) in before for clip in matched):
        note(
            f"{replaced} clips' features replace those that were imported before, and "
            f"{len(before) - replaced} clips keep theirs. To have both, use another --features."
        )
    missing = [clip.id for clip in dataset.clips if clip.id not in shapes]
    if missing:
        note(f"{source} has no features for {len(missing)} clips: {name_some(missing)}.")
    counts = {"imported": len(matched), "replaced": replaced, "missing": len(missing)}
    return counts | {"missing_clips": missing} | annotation_files(dataset)


def _match(
    dataset: Dataset, loaders: Loaders, source: Location
) -> dict[Clip, Callable[[bool], Features]]:
    names, owners = ClipNames(dataset.clips), dict[Clip, str]()
    for name in loaders:
        clip = names.find(name, str(source))
        if clip and owners.setdefault(clip, name) != name:
            raise InputError(f"{source}: {owners[clip]} and {name} are both {clip.id}. Keep one.")
    matched = {clip: loaders[name] for clip, name in owners.items()}
    if not matched:
        raise InputError(
            f"{source} names no clip of {dataset.source}: it has {name_some(list(loaders), 3)}, "
            f"and the dataset has {dataset.clips[0].id}. Name each array for its clip."
        )
    return matched


def _with_stream(
    earlier: FeatureSet | None, set_name: str, name: str, network: str | None, steps: int
) -> FeatureSet:
    known = (earlier and earlier.streams.get(name)) or Stream()
    stream = _described(name, network) if network or not known.network else known
    if known.network and known.network != stream.network:
        raise InputError(
            f"The {name} stream of {set_name} came from {known.network}. "
            "Import another network's features under another --stream or --features."
        )
    if earlier:
        return replace(earlier, streams=earlier.streams | {name: stream})
    # Raw video is sampled to look like what was imported.
    frames = FrameRule("uniform", min(steps, MOST_FRAMES))
    return FeatureSet(set_name, {name: stream}, frames, imported=True)


def _described(name: str, network: str | None) -> Stream:
    stream = pinned_stream(Stream(network, kind=kind_for(name)))
    # There is no flag to say the kind, so the network says it.
    if network and stream.kind == "motion" and not frames_per_window(network_folder(stream)):
        return replace(stream, kind="image")
    return stream


def _checked_width(shapes: dict[str, tuple[int, ...]], stored: list[int], source: Location) -> int:
    width = stored[0] if stored else next(iter(shapes.values()))[1]
    for clip, shape in shapes.items():
        if shape[1] != width:
            raise InputError(
                f"{source}: {clip} has shape {shape}, but this stream's width is {width}. "
                "Save every clip as (steps, width), or use another --stream."
            )
    return width
