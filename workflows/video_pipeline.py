"""Videos through the extraction stages."""

from collections.abc import Iterator, Sequence
from functools import partial

from components.extractors.feature_set import FeatureSet
from components.extractors.stages import FrameStage, NetworkStage, VideoJob
from components.progress import progress
from workflows.pipeline import Pipeline

# Up to here, starting Ray and its workers would take longer than it saves.
MOST_VIDEOS_IN_PROCESS = 32
_FRAMES_PER_CPU_BATCH, _FRAMES_PER_GPU_BATCH = 32, 256


class VideoPipeline:
    """Keeps its networks loaded between calls. `features` must be pinned."""

    def __init__(self, features: FeatureSet) -> None:
        frames = features.frames.count * (1 + features.augment)
        self._pipeline = Pipeline[VideoJob](
            [partial(FrameStage, features), partial(NetworkStage, features)],
            max(1, _FRAMES_PER_CPU_BATCH // frames),
            max(1, _FRAMES_PER_GPU_BATCH // frames),
        )

    def run(self, jobs: Sequence[VideoJob], allow_ray: bool = True) -> Iterator[VideoJob]:
        """Each job with its features or its error, in any order."""
        done = self._pipeline.run(jobs, allow_ray and len(jobs) > MOST_VIDEOS_IN_PROCESS)
        with progress("Extracting", len(jobs), "videos") as bar:
            for job in done:
                yield job
                bar.advance()
