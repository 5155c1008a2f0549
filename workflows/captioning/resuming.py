"""Captioning that continues where it stopped, and writes its table as it goes."""

import time
from collections.abc import Generator
from contextlib import closing
from typing import Any

from components.base.lazy import lazy_imports
from components.base.progress import note
from components.data.span import Footage
from components.datasets.caption_table import COLUMNS, TIMED_COLUMNS
from components.io.tables import SUBTITLES, write_table
from infra.ray.sharing import require_shared_home
from infra.stores import parts
from infra.stores.caption_store import CaptionStore
from infra.stores.outputs import Coverage, Output
from workflows.captioning.inputs import Wanted
from workflows.features.video_keys import video_keys

with lazy_imports():
    from workflows.captioning.video_captioner import VideoCaptioner


_WORK_PER_REWRITE = 20  # so that rewriting a long table takes at most a twentieth of the time


def caption_all(captioner: "VideoCaptioner", wanted: Wanted, output: Output | None) -> None:
    """Fills in `wanted.results`."""
    due = time.monotonic() + parts.PART_SECONDS
    try:
        with closing(_fresh_results(captioner, wanted)) as fresh:
            for footage, result in fresh:
                wanted.results[footage] = result
                if (now := time.monotonic()) > due:
                    _write(output, wanted, is_finished=False)
                    due = now + max(
                        parts.PART_SECONDS, _WORK_PER_REWRITE * (time.monotonic() - now)
                    )
    except BaseException:
        _write(output, wanted, is_finished=False)
        raise
    _write(output, wanted, is_finished=True)


def _fresh_results(
    captioner: "VideoCaptioner", wanted: Wanted
) -> Generator[tuple[Footage, dict[str, Any]]]:
    """Puts what is known already in `wanted.results`; yields the rest, and stores its captions."""
    results = wanted.results
    absolute = map(Footage.absolute, wanted.footage)
    keys, errors = video_keys(left := [footage for footage in absolute if footage not in results])
    results |= {footage: {"error": error} for footage, error in errors.items()}
    if len(left) < 2 or wanted.labels:  # there is nothing to continue, or no lasting name for it
        yield from captioner.results(keys, False)
        return
    require_shared_home()
    store = CaptionStore(captioner.key())
    stored = store.read()
    if earlier := {footage: stored[key] for footage, key in keys.items() if key in stored}:
        note(f"{len(earlier)} of {len(keys)} captions are from an earlier run.")
    results |= earlier
    with closing(parts.PartWriter(store.append)) as writer:
        for footage, result in captioner.results([f for f in keys if f not in results], True):
            if "caption" in result:
                writer.add(keys[footage], result)
            yield footage, result


def _write(output: Output | None, wanted: Wanted, is_finished: bool) -> None:
    if not (output and wanted.results):
        return
    outcomes = [(f.video, wanted.results.get(f.absolute(), {})) for f in wanted.footage]
    coverage = Coverage.from_videos(
        (video for video, row in outcomes if "caption" in row),
        (video for video, row in outcomes if "error" in row),
        is_finished,
    )
    if output.is_at_risk(coverage):
        if is_finished:
            output.note_kept()
    elif coverage.done or output.path.suffix.lower() not in SUBTITLES:
        with output.written(coverage) as draft:
            columns = TIMED_COLUMNS if wanted.is_timed else COLUMNS
            write_table(wanted.rows(), columns, draft, output.path.suffix)
