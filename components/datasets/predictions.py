"""Anyone's predictions: COCO results JSON, JSON Lines, CSV, Parquet, or `id<TAB>caption`."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from components.base.errors import InputError
from components.datasets.delimited import has_header, read_rows
from components.datasets.records import (
    first_of,
    json_lines,
    numbered_lines,
    parquet_rows,
    plain_name,
)
from components.datasets.times import span_of
from components.io.files import read_json
from components.io.locations import Location
from components.text.cleaning import clean_caption

_COLUMNS = {
    "id": ("image_id", "video_id", "clip", "video", "id"),
    "caption": ("caption", "prediction"),
}
_FORMULA_GUARDS = ("'=", "'+", "'-", "'@")  # as `caption --out` writes them in CSV


class Prediction(NamedTuple):
    name: str
    caption: str
    place: str


def read_predictions(path: Location) -> list[Prediction]:
    suffix = path.suffix.lower()
    if suffix == ".json":
        found = predictions_in(read_json(path, refuse_repeated_keys=True), str(path))
    elif suffix in (".jsonl", ".ndjson"):
        found = _from_records(json_lines(path))
    elif suffix == ".parquet":
        found = _from_records(parquet_rows(path, ("prediction", "error")))
    elif suffix == ".csv" or has_header(path, _COLUMNS):
        found = _from_records(_table_records(path))
    else:
        found = _from_records(_tabbed_records(path))
    if not found:
        raise InputError(f"{path} holds no predictions. Give one caption for each clip.")
    return found


def predictions_in(document: Any, source: str) -> list[Prediction]:
    """Reads a list of records, alone or under a key, or an object of id → caption."""
    if isinstance(document, dict):
        listed = next(filter(None, map(document.get, ("predictions", "captions"))), None)
        document = listed or [
            {"id": name.strip('"'), "caption": text} for name, text in document.items()
        ]
    if not isinstance(document, list):
        raise InputError(f'{source}: expected a list of {{"image_id": …, "caption": …}}.')
    return _from_records((f"{source}, entry {n}", record) for n, record in enumerate(document, 1))


def _from_records(records: Iterable[tuple[str, Any]]) -> list[Prediction]:
    predictions = []
    for place, record in records:
        if not isinstance(record, dict):
            raise InputError(f'{place}: expected {{"image_id": …, "caption": …}}.')
        if record.get("error"):  # `caption --out` could not read this video
            continue
        record = {plain_name(key): value for key, value in record.items()}
        name, caption = (first_of(record, keys) for keys in _COLUMNS.values())
        if isinstance(caption, list) and len(caption) == 1:  # as pycocoevalcap takes them
            [caption] = caption
        if type(name) not in (str, int, float) or not str(name).strip():
            raise InputError(f'{place}: names no clip. Give it an "image_id" or a "video".')
        if not isinstance(caption, str):
            raise InputError(f'{place}: has no "caption" text. Write "" for an empty caption.')
        span = span_of(record, place)
        predictions.append(
            Prediction(
                str(name).strip() + (span.fragment() if span else ""),
                clean_caption(caption, place),
                place,
            )
        )
    return predictions


def _table_records(path: Location) -> Iterator[tuple[str, Any]]:
    for place, row in read_rows(path, _COLUMNS):
        yield place, {key: text[text.startswith(_FORMULA_GUARDS) :] for key, text in row.items()}


def _tabbed_records(path: Location) -> Iterator[tuple[str, Any]]:
    lines = list(numbered_lines(path))
    has_tabs = any("\t" in line for _, line in lines)
    for place, line in lines:
        name, tab, caption = line.partition("\t")
        # An editor strips the tab after an id whose caption is empty.
        if "\t" in caption.strip() or not (tab or (has_tabs and len(name.split()) == 1)):
            raise InputError(f"{place}: expected a clip's id, one tab, and its caption.")
        yield place, {"id": name, "caption": caption}
