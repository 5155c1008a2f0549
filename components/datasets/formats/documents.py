"""JSON and JSON Lines: finding the records in a document, wherever its publisher put them."""

import itertools
import json
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from components.base.errors import InputError, name_some, suggest
from components.data.clips import split_in
from components.datasets.column_names import CAPTION_NAMES, VIDEO_NAMES, WEAK_IDS, plain_name
from components.datasets.formats.records import table_of
from components.datasets.forms import Form
from components.datasets.table import BLOCK_ROWS, KEY, Table, picked
from components.io.files import BEYOND_JSON, opened_text, read_json
from components.io.locations import Location

_WRAPPERS = (
    *("predictions", "results", "database", "annotations", "sentences", "captions"),
    *("data", "items", "records", "rows", "clips", "videos"),
)
_STRONG_NAMES = set(VIDEO_NAMES).difference(WEAK_IDS, ["id"])


class _Join(NamedTuple):
    """One list has the captions, and another has more about each video."""

    captions: str
    key: str
    videos: str
    their_key: str


_JOINS = (
    _Join("sentences", "video_id", "videos", "video_id"),  # MSR-VTT
    _Join("annotations", "image_id", "images", "id"),  # COCO
    _Join("annotations", "video_id", "videos", "video_id"),
    _Join("annotations", "video_id", "videos", "id"),
)


def read_document(path: Location, form: Form) -> Iterator[Table]:
    document = read_json(path)
    if isinstance(document, dict) and not _join_in(document):
        del document
        document = read_json(path, refuse_repeated_keys=True)  # which is slower
    within = ""
    for key in form.rows.split(".") if form.rows else ():
        if not isinstance(document, dict) or key not in document:
            known = list(document)[:30] if isinstance(document, dict) else ()
            raise InputError(f"{path} has no key {within + key!r}. {suggest(key, known)}")
        document, within = document[key], f"{within}{key}."
    return tables_in(document, str(path), within)


def read_json_lines(path: Location, _: Form) -> Iterator[Table]:
    with opened_text(path) as text:
        first = 1
        while lines := list(itertools.islice(text, BLOCK_ROWS)):
            numbers: Sequence[int] = range(first, first := first + len(lines))
            if any(map(str.isspace, lines)):
                numbers = [n for n, line in zip(numbers, lines, strict=True) if not line.isspace()]
                lines = [line for line in lines if not line.isspace()]
            if lines:
                yield table_of(_parsed(lines, numbers, path), str(path), numbers, "line {}")


def _parsed(lines: list[str], numbers: Sequence[int], path: Location) -> list[Any]:
    with suppress(RecursionError, ValueError):  # all at once is faster
        if len(records := json.loads(f"[{','.join(lines)}]")) == len(lines):
            return list(records)
    records = []
    for number, line in zip(numbers, lines, strict=True):
        try:
            records.append(json.loads(line))
        except json.JSONDecodeError as error:
            place = f"{path}, line {number}"
            raise InputError(f"{place}: {error.msg}. Write one JSON object a line.") from None
        except (RecursionError, ValueError):
            raise InputError(f"{path}, line {number} {BEYOND_JSON}") from None
    return list(records)


def tables_in(
    document: Any, source: str, within: str = "", split: str | None = None
) -> Iterator[Table]:
    """`within` is the dotted path of this part of the file, and `split` what a key on it named."""
    if isinstance(document, list):
        pattern, first = (within[:-1] + "[{}]", 0) if within else ("entry {}", 1)
        for start in range(0, len(document), BLOCK_ROWS):
            block = document[start : start + BLOCK_ROWS]
            labels = range(first + start, first + start + len(block))
            yield table_of(block, source, labels, pattern, split)
    elif not isinstance(document, dict):
        raise InputError(f"{source} holds no annotations. Write an object of id → captions.")
    elif join := _join_in(document):
        yield _joined(document, join, source)
    elif records := _transposed(document):
        yield from tables_in(records, source, within, split)
    elif keys := _keys_of_splits(document) or _wrapper(document):
        for key in keys:
            yield from tables_in(document[key], source, f"{within}{key}.", split_in(key) or split)
    elif document:
        yield _by_key(document, source, within, split)


def _is_nested(value: Any) -> bool:
    """Returns whether it is a record or a list of them, and not a text or a list of those."""
    return isinstance(value[0] if isinstance(value, list) and value else value, dict)


def _holds_records(value: Any) -> bool:
    if isinstance(value, dict):
        return bool(value) and all(isinstance(own, dict | list) for own in value.values())
    return _is_nested(value)


def _keys_of_splits(document: dict[str, Any]) -> list[str]:
    if len(document) > 30:
        return []
    keys = [k for k, value in document.items() if isinstance(value, dict | list) and split_in(k)]
    # A video may be called `train`, but then those beside it are of the same shape.
    others = (v for k, v in document.items() if k not in keys and isinstance(v, list))
    is_a_video = len({split_in(key) for key in keys}) < 2 and not any(
        _holds_records(document[key]) for key in keys
    )
    return [] if any(others) or (is_a_video and len(document) > len(keys)) else keys


def _wrapper(document: dict[str, Any]) -> list[str]:
    """Returns the one key under which the records lie, beside such as `version` and `info`."""
    for key in _WRAPPERS:
        value = document.get(key)
        if _holds_records(value) or (isinstance(value, dict) and key in _WRAPPERS[:4]):
            return [key]
    if len(document) > 30:
        return []
    holders = [key for key, value in document.items() if _holds_records(value)]
    if len(holders) != 1:
        return []
    has_notes = any(not isinstance(value, dict | list) for value in document.values())
    first = document[holders[0]][0] if isinstance(document[holders[0]], list) else {}
    return holders if has_notes or _STRONG_NAMES.intersection(map(plain_name, first)) else []


def _transposed(document: dict[str, Any]) -> list[dict[str, Any]]:
    """Returns the records of an object of columns, as pandas writes one, or of a lone record."""
    names = set(map(plain_name, document)) if len(document) <= 100 else set()
    if names.isdisjoint(VIDEO_NAMES) or names.isdisjoint(CAPTION_NAMES):
        return []
    columns = [list(v.values()) if isinstance(v, dict) else v for v in document.values()]
    if not all(isinstance(column, list) for column in columns):
        return [] if _wrapper(document) else [document]
    if any(map(_is_nested, columns)) or len(set(map(len, columns))) > 1:
        return []
    return [dict(zip(document, row, strict=True)) for row in zip(*columns, strict=True)]


def _by_key(document: dict[str, Any], source: str, within: str, split: str | None) -> Table:
    if len({_is_nested(value) for value in document.values() if value}) > 1:
        keys = list(document)
        likeliest = max(keys, key=lambda key: _is_nested(document[key]) and len(document[key]))
        raise InputError(
            f"{source} has the keys {name_some(list(map(repr, keys)), 30)}, and it isn't clear "
            "which holds the captions. Name it in a YAML for the dataset: "
            f"`rows: {within}{likeliest}`."
        )
    names, records = [], []
    for name, value in document.items():
        if not _is_nested(value):
            value = {"caption": value}
        for record in value if isinstance(value, list) else [value]:
            names.append(name)
            records.append(record)
    table = table_of(records, source, names, within + "'{}'", split)
    return replace(table, columns={KEY: names, **table.columns})


def _join_in(document: dict[str, Any]) -> _Join | None:
    options = [
        join
        for join in _JOINS
        if all(isinstance(document.get(name), list) for name in (join.captions, join.videos))
        and all(isinstance(first, dict) for first in document[join.videos][:1])
    ]
    fitting = (j for j in options if any(j.their_key in first for first in document[j.videos][:1]))
    return next(fitting, options[0] if options else None)


def _joined(document: dict[str, Any], join: _Join, source: str) -> Table:
    captions, videos = (
        table_of(document[name], source, range(len(document[name])), name + "[{}]")
        for name in (join.captions, join.videos)
    )
    their_ids, ids = _ids(videos, join.their_key), _ids(captions, join.key)
    splits = videos.columns.get("split") or [None] * len(videos)
    rows_by_id: defaultdict[str, dict[str, int]] = defaultdict(dict)
    for row, id_ in enumerate(their_ids):
        rows_by_id[id_].setdefault(str(splits[row]), row)  # one that is in two splits is a leak
    own, theirs = [], []  # -1 is a row of blanks
    for row, id_ in enumerate(ids):
        for their_row in rows_by_id[id_].values() or (-1,):
            own.append(row)
            theirs.append(their_row)
    captioned = set(ids)
    uncaptioned = [row for row, id_ in enumerate(their_ids) if id_ not in captioned]
    columns: dict[str, list[Any]] = {
        name: picked([*cells, None], theirs + uncaptioned)
        for name, cells in videos.columns.items()
        if name != join.their_key
    }
    blanks = [None] * len(uncaptioned)
    columns |= {name: picked(cells, own) + blanks for name, cells in captions.columns.items()}
    columns[join.key] = picked(ids, own) + picked(their_ids, uncaptioned)
    labels = [f"{join.captions}[{n}]" for n in own] + [f"{join.videos}[{n}]" for n in uncaptioned]
    return Table(source, columns if len(captions) else columns | {"caption": blanks}, labels, "{}")


def _ids(table: Table, key: str) -> list[str]:
    cells = table.columns.get(key) or [None] * len(table)
    if not {str, int}.issuperset(map(type, cells)):
        row = next(row for row, cell in enumerate(cells) if type(cell) not in (str, int))
        raise InputError(f'{table.place(row)}: "{key}" is missing or is not text. Add it.')
    return list(map(str.strip, map(str, cells)))
