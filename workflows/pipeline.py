"""Videos through the extraction stages: in this process for a few, on Ray Data for many."""

from collections.abc import Callable, Iterator, Sequence
from functools import cached_property, partial

from components.extractors.feature_set import FeatureSet
from components.extractors.stages import FrameStage, NetworkStage, VideoJob
from components.hardware import best_device
from components.progress import progress
from infra import budget
from infra.ray_data import StageFactory, map_batches
from infra.ray_runtime import start_ray

# Up to here, starting Ray and its workers would take longer than it saves.
MOST_VIDEOS_IN_PROCESS = 32
_FRAMES_PER_CPU_BATCH, _FRAMES_PER_GPU_BATCH = 32, 256


class Pipeline:
    """Keeps its networks loaded between calls. `features` must be pinned."""

    def __init__(self, features: FeatureSet) -> None:
        self._frame_count = features.frames.count
        self._factories: list[StageFactory[VideoJob]] = [
            partial(FrameStage, features),
            partial(NetworkStage, features),
        ]

    def run(self, jobs: Sequence[VideoJob], allow_ray: bool = True) -> Iterator[VideoJob]:
        """Each job with its features or its error, in any order."""
        on_ray = allow_ray and len(jobs) > MOST_VIDEOS_IN_PROCESS
        batches = self._on_ray(jobs) if on_ray else self._in_process(jobs)
        with progress("Extracting", len(jobs), "videos") as bar:
            for batch in batches:
                yield from batch
                bar.advance(len(batch))

    @cached_property
    def _stages(self) -> list[Callable[[list[VideoJob]], list[VideoJob]]]:
        return [make() for make in self._factories]

    def _in_process(self, jobs: Sequence[VideoJob]) -> Iterator[list[VideoJob]]:
        for batch in self._batches(jobs, best_device().type == "cuda"):
            for stage in self._stages:
                batch = stage(batch)
            yield batch

    def _on_ray(self, jobs: Sequence[VideoJob]) -> Iterator[list[VideoJob]]:
        start_ray()
        resources = budget.cluster_resources()
        batches = self._batches(jobs, resources.gpus > 0)
        pools = budget.extraction_pools(resources, len(batches))
        return map_batches(batches, self._factories, pools)

    def _batches(self, jobs: Sequence[VideoJob], on_gpu: bool) -> list[list[VideoJob]]:
        frames = _FRAMES_PER_GPU_BATCH if on_gpu else _FRAMES_PER_CPU_BATCH
        size = max(1, frames // self._frame_count)
        return [list(jobs[start : start + size]) for start in range(0, len(jobs), size)]
