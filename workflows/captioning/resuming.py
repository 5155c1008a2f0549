"""Captioning that continues where it stopped, and writes its files as it goes."""

import time
from collections.abc import Generator
from contextlib import closing
from typing import Any

from components.base.lazy import lazy_imports
from components.base.progress import note
from components.data.span import Footage
from infra.ray.sharing import require_shared_home
from infra.stores import parts
from infra.stores.clip_cache import ClipCache
from workflows.captioning.inputs import Wanted
from workflows.captioning.sidecars import Sidecars
from workflows.captioning.table_file import TableFile
from workflows.features.video_keys import video_keys

with lazy_imports():
    from workflows.captioning.video_captioner import VideoCaptioner


_WORK_PER_REWRITE = 20  # so that rewriting a long table takes at most a twentieth of the time


def caption_all(
    captioner: "VideoCaptioner",
    wanted: Wanted,
    table: TableFile | None = None,
    sidecars: Sidecars | None = None,
) -> None:
    """Fills in `wanted.results`. The table is left as unfinished, for the caller to write last."""
    due = time.monotonic() + parts.PART_SECONDS
    try:
        with closing(_missing_results(captioner, wanted)) as missing:
            for footage, result in missing:
                wanted.results[footage] = sidecars.written(footage, result) if sidecars else result
                if table and (now := time.monotonic()) > due:
                    table.write(is_finished=False)
                    due = now + max(
                        parts.PART_SECONDS, _WORK_PER_REWRITE * (time.monotonic() - now)
                    )
    except BaseException:
        if table:
            table.write(is_finished=False)
        raise


def _missing_results(
    captioner: "VideoCaptioner", wanted: Wanted
) -> Generator[tuple[Footage, dict[str, Any]]]:
    """Yields those of earlier runs, and then new ones, whose captions it stores."""
    keys, errors = video_keys(left := wanted.without_results())
    yield from ((footage, {"error": error}) for footage, error in errors.items())
    if len(left) < 2 or wanted.labels:  # there is nothing to continue, or no lasting name for it
        yield from captioner.results(keys, False)
        return
    require_shared_home()
    cache = ClipCache("captions", captioner.key())
    stored = cache.read(set(keys.values()))
    if earlier := {footage: stored[key] for footage, key in keys.items() if key in stored}:
        note(f"{len(earlier)} of {len(keys)} captions are from an earlier run.")
    yield from earlier.items()
    with closing(parts.PartWriter(cache.append)) as writer:
        for footage, result in captioner.results([f for f in keys if f not in earlier], True):
            if "caption" in result:
                writer.add(keys[footage], result)
            yield footage, result
