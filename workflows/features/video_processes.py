"""One piece of work on each of many videos, a decoding process for each core."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from queue import SimpleQueue

from components.base.errors import VideoError
from components.base.progress import progress
from components.io.locations import Location
from components.media.guard import Guarded
from infra.ray.budget import usable_cpus


def on_each_video[T](
    work: Callable[[Path, int], T], videos: Iterable[Location], label: str
) -> dict[Location, T | VideoError]:
    """Calls `work` with each file, and with how many threads its decoder may use."""
    # The largest first, so that no core is left with a long one.
    order = sorted(dict.fromkeys(videos), key=lambda v: -v.stat().st_size if v.is_file() else 0)
    workers = max(1, min(usable_cpus(), len(order)))
    decoders: SimpleQueue[Guarded[T]] = SimpleQueue()
    for _ in range(workers):
        decoders.put(Guarded(work))

    def on(video: Location) -> T | VideoError:
        decoder = decoders.get()
        try:
            return decoder(video, usable_cpus() // workers)
        except VideoError as error:
            return error
        finally:
            decoders.put(decoder)

    results = {}
    with ThreadPoolExecutor(workers) as pool, progress(label, len(order), "videos") as bar:
        for video, result in zip(order, pool.map(on, order), strict=True):
            results[video] = result
            bar.advance()
    return results
