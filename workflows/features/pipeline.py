"""Work through a few stages: in this process for a little, on Ray Data for much."""

from collections.abc import Iterator, Sequence
from functools import cached_property

from components.hardware.devices import best_device
from components.io.locations import Location
from infra.ray import cluster
from infra.ray.data import Stage, StageFactory, map_batches
from infra.ray.runtime import start_ray


class Pipeline[T]:
    """Keeps its stages loaded between calls. Of several, all but the first gain from a GPU."""

    def __init__(
        self, factories: Sequence[StageFactory[T]], cpu_batch: int = 1, gpu_batch: int = 1
    ) -> None:
        self._factories, self._sizes = factories, {False: cpu_batch, True: gpu_batch}

    def run(self, items: Sequence[T], on_ray: bool, reads: Sequence[Location] = ()) -> Iterator[T]:
        """Yields each item after all stages, in any order. A cluster's workers must see `reads`."""
        for batch in self._on_ray(items, reads) if on_ray else self._in_process(items):
            yield from batch

    @cached_property
    def stages(self) -> list[Stage[T]]:
        """Those that run in this process. They are loaded when first asked for."""
        return [make() for make in self._factories]

    def _in_process(self, items: Sequence[T]) -> Iterator[list[T]]:
        for batch in self._batches(items, best_device().type == "cuda"):
            for stage in self.stages:
                batch = stage(batch)
            yield batch

    def _on_ray(self, items: Sequence[T], reads: Sequence[Location]) -> Iterator[list[T]]:
        start_ray()
        batches = self._batches(items, cluster.possible().gpus > 0)
        return map_batches(batches, self._factories, reads)

    def _batches(self, items: Sequence[T], on_gpu: bool) -> list[list[T]]:
        size = self._sizes[on_gpu]
        return [list(items[start : start + size]) for start in range(0, len(items), size)]
