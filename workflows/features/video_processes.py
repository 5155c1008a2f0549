"""One piece of work on each of many videos, a decoding process for each core."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from queue import SimpleQueue
from typing import Any

from components.base.errors import VideoError
from components.base.progress import progress
from components.data.span import Footage, Span
from components.media.guard import Guarded
from infra.ray.budget import usable_cpus
from infra.stores.clip_cache import ClipCache
from infra.stores.parts import PartWriter
from workflows.features.video_keys import video_keys

# It is given the file, the segment, and how many threads its decoder may use.
type Work[T] = Callable[[Path, Span | None, int], T]


def on_each_video[T](
    work: Work[T], wanted: Iterable[Footage], label: str
) -> Iterator[tuple[Footage, T | VideoError]]:
    """Yields each once, in any order, with its result or its error."""
    # The largest first, so that no core is left with a long one.
    order = sorted(
        dict.fromkeys(wanted), key=lambda f: -f.video.stat().st_size if f.video.is_file() else 0
    )
    workers = max(1, min(usable_cpus(), len(order)))
    decoders: SimpleQueue[Guarded[T]] = SimpleQueue()
    for _ in range(workers):
        decoders.put(Guarded(work))

    def on(footage: Footage) -> T | VideoError:
        decoder = decoders.get()
        try:
            return decoder(*footage, usable_cpus() // workers, keep_copy=bool(footage.span))
        except VideoError as error:
            return error
        finally:
            decoders.put(decoder)

    with ThreadPoolExecutor(workers) as pool, progress(label, len(order), "videos") as bar:
        for pair in zip(order, pool.map(on, order), strict=True):
            yield pair
            bar.advance()


def on_each_new_video(
    work: Work[Any], wanted: Iterable[Footage], label: str, cache: ClipCache
) -> dict[Footage, Any]:
    """Returns each one's result or its `VideoError`. Only what the cache lacks is decoded."""
    absolute = {footage: footage.absolute() for footage in wanted}
    keys, errors = video_keys(absolute.values())
    stored = cache.read(set(keys.values()))
    found: dict[Footage, Any] = {footage: VideoError(why) for footage, why in errors.items()}
    found |= {footage: stored[key] for footage, key in keys.items() if key in stored}
    with closing(PartWriter(cache.append)) as writer:
        for footage, result in on_each_video(work, (f for f in keys if f not in found), label):
            found[footage] = result
            if not isinstance(result, VideoError):
                writer.add(keys[footage], result)
    return {footage: found[own] for footage, own in absolute.items()}
