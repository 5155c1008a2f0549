"""Extraction as two plain callables over a batch of videos: reading, then networks."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

import torch

from components.base.errors import VideoError
from components.data.candidate import Candidate
from components.data.feature_set import Features, FeatureSet
from components.data.frame_rule import FrameRule
from components.data.span import Footage, Span
from components.extractors.audio import SoundReader
from components.extractors.inputs import Inputs
from components.extractors.kinds import load_network, load_reader
from components.extractors.pictures import augmented
from components.extractors.running import NetworkRunner, precision_for
from components.extractors.sampling import Gathering, PictureReader
from components.extractors.visual_tokens import token_features
from components.hardware.devices import best_device, is_out_of_memory
from components.io.locations import Location
from components.keyframes.picking import Hold, PickedFrames
from components.media.decode import Bookmarks
from components.media.guard import Guarded


@dataclass
class VideoJob:
    """One video on its way through the stages."""

    video: Location
    streams: tuple[str, ...]  # and views of them
    span: Span | None = None
    inputs: dict[str, Inputs] = field(default_factory=dict)
    features: dict[str, Features] = field(default_factory=dict)
    captions: list[Candidate] = field(default_factory=list)  # the best first
    error: str | None = None
    warning: str | None = None

    @property
    def footage(self) -> Footage:
        return Footage(self.video, self.span)


# (a video, the streams that are wanted, a segment) -> their inputs, and any warning of damage
ReadVideo = Callable[[Path, tuple[str, ...], Span | None], tuple[dict[str, Inputs], str | None]]


class FrameStage:
    """Decodes each video once, and prepares its frames and sound for every stream."""

    def __init__(self, read: ReadVideo) -> None:
        self._read = Guarded(read)

    @classmethod
    def for_features(cls, features: FeatureSet) -> "FrameStage":
        return cls(_VideoReader(features, torch.get_num_threads()))

    def __call__(self, jobs: list[VideoJob]) -> list[VideoJob]:
        for job in jobs:
            try:
                job.inputs, damage = self._read(
                    job.video, job.streams, job.span, keep_copy=bool(job.span)
                )
                job.warning = damage and f"{job.video} {damage}"
            except VideoError as error:
                job.error = str(error)
        return jobs


class _VideoReader:
    def __init__(self, features: FeatureSet, threads: int) -> None:
        self._features, self._threads, self._bookmarks = features, threads, Bookmarks()
        self._readers = {name: load_reader(stream) for name, stream in features.streams.items()}

    def __call__(
        self, video: Path, streams: tuple[str, ...], span: Span | None
    ) -> tuple[dict[str, Inputs], str | None]:
        """With a warning, if the video is damaged."""
        readers = {name: self._readers[self._features.source_of(name)[0]] for name in streams}
        seeing = {name: r for name, r in readers.items() if isinstance(r, PictureReader)}
        heard = {name: r(video, span) for name, r in readers.items() if isinstance(r, SoundReader)}
        seen, warning = self._read_pictures(video, seeing, span) if seeing else ({}, None)
        return heard | seen, warning

    def _read_pictures(
        self, video: Path, readers: dict[str, PictureReader], span: Span | None
    ) -> tuple[dict[str, Inputs], str | None]:
        windows_only = all(reader.window for reader in readers.values())
        rule = FrameRule("uniform") if windows_only else self._features.frames
        hold: Hold = "any" if any(r.takes_other_frames for r in readers.values()) else "picked"
        picked = PickedFrames(video, rule, hold, self._threads, span, self._bookmarks)
        gatherings = {name: Gathering(reader, picked) for name, reader in readers.items()}
        frames = sorted({frame for gathering in gatherings.values() for frame in gathering.wanted})
        size = video.stat().st_size  # as a seed, it is the same wherever the file is
        for index, frame in zip(frames, picked.frames(frames), strict=True):
            unstretched, views = frame.unstretched_rgb(), {}
            for name, gathering in gatherings.items():
                if index not in gathering.wanted:
                    continue
                view = self._features.source_of(name)[1]
                if not view and readers[name].ignores_aspect:
                    gathering.take(index, unstretched)  # so that it is resampled only once
                    continue
                if view not in views:
                    picture = frame.renderer.stretched(unstretched)
                    views[view] = augmented(picture, (size, view)) if view else picture
                gathering.take(index, views[view])
        return {
            name: gathering.inputs() for name, gathering in gatherings.items()
        }, picked.findings.warning()


class NetworkStage:
    """Runs each stream's network, on batches that span videos."""

    def __init__(self, features: FeatureSet) -> None:
        self._features, device = features, best_device()
        loaded: dict[object, NetworkRunner] = {}
        self._runners = {}
        for name, stream in features.streams.items():
            # Flow runs through the same network as the pictures' own stream does.
            network = stream.network if stream.kind in ("image", "motion", "flow") else name
            key = network, stream.revision, (precision := precision_for(stream, device))
            if key not in loaded:
                loaded[key] = NetworkRunner(load_network(stream, device), device, precision)
            self._runners[name] = loaded[key]

    def __call__(self, jobs: list[VideoJob]) -> list[VideoJob]:
        alike: dict[tuple[str, tuple[int, ...]], list[VideoJob]] = {}  # some keep the aspect
        for job in jobs:
            for name, inputs in list(job.inputs.items()):
                if len(inputs.values):
                    alike.setdefault((name, inputs.values.shape[1:]), []).append(job)
                else:
                    job.features[name] = Features(job.inputs.pop(name).values, [])
        for (name, _), group in alike.items():
            self._run_apart(name, group)
        for job in jobs:
            job.inputs = {}
        return jobs

    def _run_apart(self, name: str, jobs: list[VideoJob]) -> None:
        """Where a batch outgrows memory, each video is tried alone, and only the cause is lost."""
        try:
            return self._run(name, jobs)
        except (RuntimeError, MemoryError) as error:
            if not is_out_of_memory(error):
                raise
        # Only now, since the error's traceback holds the tensors of the batch that failed.
        if len(jobs) == 1:
            jobs[0].error = (
                f"{jobs[0].video}: the {name} network ran out of memory on it. "
                "Scale the video down, or lower frames.count."
            )
        for job in jobs if jobs[1:] else ():
            self._run_apart(name, [job])

    def _run(self, name: str, jobs: list[VideoJob]) -> None:
        given = [job.inputs[name] for job in jobs]
        source = self._features.source_of(name)[0]
        by_job = self._runners[source]([inputs.values for inputs in given])
        for job, inputs, values in zip(jobs, given, by_job, strict=True):
            if inputs.stretches:
                values = torch.stack([values[row, a:b].mean(0) for row, a, b in inputs.stretches])
            is_tokens = self._features.streams[source].kind == "tokens"
            make = token_features if is_tokens else Features
            job.features[name] = make(values.numpy(), inputs.seconds)
