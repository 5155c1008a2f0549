"""The file that `caption --out` names."""

import json
import os
from collections.abc import Sequence
from typing import Any

from components.base.errors import InputError
from components.datasets.caption_table import COLUMNS, OPTIONAL_COLUMNS, TIMED_COLUMNS
from components.io.locations import Location, location, real_path
from components.io.tables import SUBTITLES, check_table_path, write_table
from infra.stores.outputs import Coverage, Output
from workflows.captioning.inputs import Wanted

_VIDEOFOLDER = "metadata"  # what Hugging Face calls the table in a folder of videos


class TableFile:
    """Making this checks that the file may be written, so do that before the work."""

    def __init__(self, path: Location, wanted: Wanted, overwrite: bool) -> None:
        check_table_path(path)
        self._output, self._path, self._wanted = Output(path, overwrite), path, wanted
        videos = {footage.video for footage in wanted.footage}
        self.is_subtitles = path.suffix.lower() in SUBTITLES
        if self.is_subtitles and len(videos) > 1:
            raise InputError(
                f"{path} holds one video's subtitles, and there are {len(videos)}. "
                "Name one video, or write .csv, .jsonl or .parquet."
            )
        is_videofolder = path.stem == _VIDEOFOLDER and not self.is_subtitles
        self._file_names = {str(v): self._within(v) for v in videos} if is_videofolder else {}

    def write(self, is_finished: bool) -> None:
        wanted, output = self._wanted, self._output
        if not wanted.results:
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
        elif coverage.done or not (self.is_subtitles or self._file_names):
            with output.written(coverage) as draft:
                write_table(*self._table(wanted.rows()), draft, self._path.suffix)

    def _table(self, rows: Sequence[dict[str, Any]]) -> tuple[list[Any], dict[str, type]]:
        columns = dict(TIMED_COLUMNS if self._wanted.is_timed else COLUMNS)
        columns |= {n: kind for n, kind in OPTIONAL_COLUMNS.items() if any(n in r for r in rows)}
        if "candidates" in columns and self._path.suffix.lower() != ".jsonl":
            rows = [
                row | {"candidates": json.dumps(row.get("candidates", []), ensure_ascii=False)}
                for row in rows
            ]
        if not self._file_names:
            return list(rows), columns
        # Hugging Face makes its own `video` column, and a row without a caption would be a sample.
        kept = {n: kind for n, kind in columns.items() if n not in ("video", "error", "warning")}
        return [
            {"file_name": self._file_names[row["video"]]} | {name: row.get(name) for name in kept}
            for row in rows
            if "caption" in row
        ], {"file_name": str} | kept

    def _within(self, video: Location) -> str:
        folder = self._path.parent
        for place in (lambda path: location(_normal(path)), real_path):
            if (name := str(place(video))).startswith(root := f"{place(folder)}/"):
                name = name.removeprefix(root)
                # In CSV, a name that starts like a formula would be given a quote.
                return name if name[0].isalnum() else f"./{name}"
        raise InputError(
            f"{self._path} must lie in or above its videos' folder for Hugging Face to load it, "
            f"and {self._wanted.labels.get(video, video)} is elsewhere. "
            "Write it there, or give the file another name."
        )


def _normal(path: Location) -> str:
    return os.path.abspath(path) if isinstance(path, os.PathLike) else path.address()
