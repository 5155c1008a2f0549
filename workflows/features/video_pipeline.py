"""Videos through the extraction stages."""

from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path

from components.base.progress import progress
from components.data.feature_set import FeatureSet
from components.data.span import WHOLE
from components.extractors.kinds import input_size
from components.extractors.running import IMAGES_PER_GPU_BATCH
from components.extractors.stages import FrameStage, NetworkStage, VideoJob
from infra.ray.budget import usable_cpus
from infra.ray.data import StageFactory
from infra.ray.runtime import is_local
from workflows.features.pipeline import Pipeline

# Up to here, starting Ray and its workers would take longer than it saves.
MOST_VIDEOS_IN_PROCESS = 32
_CPUS_FOR_RAYS_FULL_GAIN = 8
_FRAMES_PER_CPU_BATCH = 32


def most_videos_in_process() -> int:
    """It is more on a small machine, where one process keeps the cores nearly as busy as Ray."""
    times = max(1, _CPUS_FOR_RAYS_FULL_GAIN // usable_cpus()) if is_local() else 1
    return MOST_VIDEOS_IN_PROCESS * times


class VideoPipeline:
    """Keeps its networks loaded between calls."""

    def __init__(
        self,
        stages: Sequence[StageFactory[VideoJob]],
        frames: int,
        networks: Sequence[Path] = (),
        least_batch: int = 1,
        pictures: int | None = None,
    ) -> None:
        """Each video gives so many `frames`, and inputs as large as so many usual `pictures`.

        A cluster's workers must see the networks' folders.
        """
        sizes = _FRAMES_PER_CPU_BATCH // frames, IMAGES_PER_GPU_BATCH // (pictures or frames)
        self._pipeline = Pipeline(stages, *(max(least_batch, size) for size in sizes))
        self._networks = networks

    @classmethod
    def for_features(cls, features: FeatureSet, *then: StageFactory[VideoJob]) -> "VideoPipeline":
        """Extracts the features, which must be pinned, and then runs any further stages."""
        stages = partial(FrameStage.for_features, features), partial(NetworkStage, features)
        networks = [Path(stream.network or "") for stream in features.streams.values()]
        own = [s.option("count") for s in features.streams.values() if s.takes_even_frames]
        frames = max([features.frames.count, *own]) * (1 + features.augment)
        pictures = sum(input_size(s, features.frames.count) for s in features.streams.values())
        return cls([*stages, *then], frames, networks, pictures=pictures * (1 + features.augment))

    def load(self) -> None:
        _ = self._pipeline.stages

    def run(self, jobs: Sequence[VideoJob], allow_ray: bool = True) -> Iterator[VideoJob]:
        """Yields each job with its features or its error, in any order."""
        if any(job.span for job in jobs):  # so that each segment goes on from the one before it
            jobs = sorted(jobs, key=lambda job: (str(job.video), job.span or WHOLE))
        reads = [*filter(Path.is_absolute, self._networks), *(job.video for job in jobs[:1])]
        done = self._pipeline.run(jobs, allow_ray and len(jobs) > most_videos_in_process(), reads)
        with progress("Extracting", len(jobs), "videos") as bar:
            for job in done:
                yield job
                bar.advance()
