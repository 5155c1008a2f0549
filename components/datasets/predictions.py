"""Reading anyone's predictions: COCO results JSON, JSON Lines, CSV, or `id<TAB>caption`."""

import json
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from components.datasets.delimited import has_header, read_rows
from components.errors import InputError
from components.files import read_json, read_text
from components.locations import Location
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
        found = _from_records(_json_lines(path))
    elif suffix == ".csv" or has_header(path, _COLUMNS):
        found = _from_records(_table_records(path))
    else:
        found = _from_records(_tabbed_records(path))
    if not found:
        raise InputError(f"{path} holds no predictions. Give one caption for each clip.")
    return found


def predictions_in(document: Any, source: str) -> list[Prediction]:
    """A list of records, alone or under a key, or an object of id → caption."""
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
        name, caption = (
            next((record[key] for key in keys if key in record), None) for keys in _COLUMNS.values()
        )
        if isinstance(caption, list) and len(caption) == 1:  # as pycocoevalcap takes them
            [caption] = caption
        if type(name) not in (str, int, float) or not str(name).strip():
            raise InputError(f'{place}: names no clip. Give it an "image_id" or a "video".')
        if not isinstance(caption, str):
            raise InputError(f'{place}: has no "caption" text. Write "" for an empty caption.')
        predictions.append(Prediction(str(name).strip(), clean_caption(caption, place), place))
    return predictions


def _numbered_lines(path: Location) -> Iterator[tuple[str, str]]:
    lines = enumerate(read_text(path).split("\n"), 1)
    return ((f"{path}, line {number}", line) for number, line in lines if line.strip())


def _json_lines(path: Location) -> Iterator[tuple[str, Any]]:
    for place, line in _numbered_lines(path):
        try:
            yield place, json.loads(line)
        except json.JSONDecodeError as error:
            raise InputError(f"{place}: {error.msg}. Write one JSON object a line.") from None


def _table_records(path: Location) -> Iterator[tuple[str, Any]]:
    for place, row in read_rows(path, _COLUMNS):
        yield place, {key: text[text.startswith(_FORMULA_GUARDS) :] for key, text in row.items()}


def _tabbed_records(path: Location) -> Iterator[tuple[str, Any]]:
    lines = list(_numbered_lines(path))
    has_tabs = any("\t" in line for _, line in lines)
    for place, line in lines:
        name, tab, caption = line.partition("\t")
        # An editor strips the tab after an id whose caption is empty.
        if "\t" in caption.strip() or not (tab or (has_tabs and len(name.split()) == 1)):
            raise InputError(f"{place}: expected a clip's id, one tab, and its caption.")
        yield place, {"id": name, "caption": caption}
