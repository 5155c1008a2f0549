"""`reelcap check`: rates each caption against its video, with no references."""

from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import Any

from components.base.digest import digest
from components.base.errors import InputError
from components.base.lazy import lazy_imports
from components.data.clips import parse_split
from components.io.locations import Location
from components.io.tables import write_table
from components.io.transfer import written_atomically
from components.settings.reading import Overrides, parse_overrides
from infra.home import home
from workflows.config.datasets import annotation_files, read_any_captions
from workflows.config.presets import load_feature_set
from workflows.review.report_files import ReportFiles, text_writer

with lazy_imports():
    from workflows.matching.matcher import Matcher
    from workflows.review.checking import check_page, checked_captions, flag_counts


_PAGE, _TABLES = "check.html", ("check.csv", "check.jsonl")
_COLUMNS = (
    *("video", "clip", "start", "end", "caption", "match", "flags"),
    *("same_words_as", "same_video_as"),
)


def check(
    source: Location,
    split: str = "all",
    set_name: str | None = None,
    out: Location | None = None,
    overrides: Overrides = (),
    overwrite: bool = False,
) -> dict[str, Any]:
    files = ReportFiles(out, (_PAGE, *_TABLES), overwrite) if out else None
    named, changes = load_feature_set(set_name) if set_name else None, parse_overrides(overrides)
    dataset, split = (
        read_any_captions(source),
        split if split == "all" else parse_split(split, "--split"),
    )
    if not (clips := dataset.split(split)):
        raise InputError(f"{source} has no {split} clips. Choose another --split.")
    matcher = Matcher.for_clips(clips, named, changes)
    data, frames = matcher.stored_frames(replace(dataset, clips=tuple(clips)))
    if frames is None:
        raise InputError(f"No video of {source} could be read. Replace or remove them.")
    checked = checked_captions(data.clips, frames, matcher)
    rows, text = [row for _, row in checked], check_page(f"Captions of {source}", checked)
    writers = {_PAGE: text_writer(lambda: text)}
    page = home() / "checks" / f"{digest([str(source.absolute()), split])}.html"
    with written_atomically(page) as draft:
        writers[_PAGE](draft)
    columns = {name: str for name in _COLUMNS if any(name in row for row in rows)}
    flat = [row | {"flags": " ".join(row["flags"])} for row in rows]
    writers["check.csv"] = partial(write_table, flat, columns, suffix=".csv")
    writers["check.jsonl"] = partial(write_table, rows, columns, suffix=".jsonl")
    return {
        "rows": rows,
        "mean_match": fmean(row["match"] for row in rows),
        "flagged": flag_counts(checked),
        "page": str(page),
        "files": files.write(writers, data.report.coverage(data.clips)) if files else [],
        **data.report.as_json(),
        **annotation_files(dataset),
    }
