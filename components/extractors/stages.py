"""Extraction as two plain callables over a batch of videos: frames, then networks."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray

from components.errors import VideoError
from components.extractors.feature_set import Features, FeatureSet
from components.extractors.image import load_embed, load_preprocess
from components.extractors.weights import network_folder
from components.hardware import autocast, best_device, gains_from_bf16
from components.keyframes.picking import PickedFrames

_IMAGES_PER_BATCH = {"cpu": 16, "cuda": 256}


@dataclass
class VideoJob:
    """One video on its way through the stages."""

    video: Path
    streams: tuple[str, ...]
    seconds: list[float] = field(default_factory=list)
    inputs: dict[str, NDArray[np.float32]] = field(default_factory=dict)  # (frames, 3, side, side)
    features: dict[str, Features] = field(default_factory=dict)
    error: str | None = None


class FrameStage:
    """Decodes each video once, and prepares its frames for every stream."""

    def __init__(self, features: FeatureSet) -> None:
        self._rule = features.frames
        self._preprocess = {
            name: load_preprocess(network_folder(stream))
            for name, stream in features.streams.items()
        }

    def __call__(self, jobs: list[VideoJob]) -> list[VideoJob]:
        for job in jobs:
            try:
                self._prepare(job)
            except Exception as error:  # whatever one video causes, the others go on
                job.error = VideoError.describe(job.video, error)
        return jobs

    def _prepare(self, job: VideoJob) -> None:
        picked = PickedFrames(job.video, self._rule, threads=torch.get_num_threads())
        by_frame = [
            [self._preprocess[name](picture).numpy() for name in job.streams]
            for picture in picked.pictures()
        ]
        job.inputs = dict(zip(job.streams, map(np.stack, zip(*by_frame, strict=True)), strict=True))
        job.seconds = [moment.seconds for moment in picked.selection.moments]


class NetworkStage:
    """Runs each stream's network, on batches that span videos."""

    def __init__(self, features: FeatureSet) -> None:
        self._device = best_device()
        self._embed = {
            name: load_embed(network_folder(stream), self._device)
            for name, stream in features.streams.items()
        }

    def __call__(self, jobs: list[VideoJob]) -> list[VideoJob]:
        for name in self._embed:
            by_size: dict[tuple[int, ...], list[VideoJob]] = {}  # some networks keep the aspect
            for job in jobs:
                if name in job.inputs:
                    by_size.setdefault(job.inputs[name].shape[1:], []).append(job)
            for alike in by_size.values():
                self._run(name, alike)
        return jobs

    def _run(self, name: str, jobs: list[VideoJob]) -> None:
        images = torch.from_numpy(np.concatenate([job.inputs.pop(name) for job in jobs]))
        with torch.inference_mode(), autocast(self._device, gains_from_bf16(self._device)):
            batches = images.split(_IMAGES_PER_BATCH[self._device.type])
            values = torch.cat([self._embed[name](batch.to(self._device)) for batch in batches])
        by_job = values.float().cpu().split([len(job.seconds) for job in jobs])
        for job, clip_values in zip(jobs, by_job, strict=True):
            job.features[name] = Features(clip_values.numpy(), job.seconds)
