"""Files that give each clip's split, and hold no captions."""

import itertools
import re
from collections.abc import Iterator
from contextlib import suppress

from components.base.errors import InputError
from components.data.clips import parse_split, split_in, split_named_in
from components.datasets.column_names import SPLIT_NAMES, likeness, plain_name
from components.datasets.formats.delimited import find_header
from components.datasets.formats.msvd_text import is_msvd_text
from components.datasets.formats.reading import ANNOTATION_SUFFIXES, read_tables
from components.datasets.forms import Form
from components.datasets.roles import choose_columns
from components.datasets.table import is_blank
from components.io.files import numbered_lines, read_start
from components.io.locations import Location

# An id, which a class's number or a split may follow.
_LINE = re.compile(r'"?([^\t,;"]+?)"?(?:(?:[\t,;] *|(?<=\.\w{3}) )(\d*|[a-z]{3,10}))?')
_JSON_OF_IDS = re.compile(r'\s*\[\s*["\d\]]')
_JSON_BY_SPLIT = re.compile(r'\s*\{\s*"(\w+)"\s*:\s*\[\s*["\d\]]|\s*\{\s*"[^"]*"\s*:\s*"(\w+)"')
_TEXTS = (".txt", ".csv", ".tsv")
_MOST_WORDS_OF_AN_ID = 3


def is_id_list(path: Location) -> bool:
    is_named = split_named_in(path.stem) or "split" in path.stem.lower()
    if not is_named or is_msvd_text(path.name) or not path.is_file():
        return False
    with suppress(InputError):
        if (suffix := path.suffix.lower()) == ".json":
            found = _JSON_BY_SPLIT.match(start := read_start(path))
            return bool(split_in(found[1] or found[2]) if found else _JSON_OF_IDS.match(start))
        if suffix in _TEXTS:
            is_labelled = any(map(split_in, re.split(r"\W+", read_start(path))))
            says_which = is_labelled or bool(split_named_in(path.stem))
            return _has_split_column(path) or (says_which and _is_plain_list(path))
    return False


def read_id_list(path: Location, split: str | None) -> Iterator[tuple[str, str]]:
    """Yields each id with its split, which is the given one unless the file says."""
    is_text = path.suffix.lower() in _TEXTS or path.suffix.lower() not in ANNOTATION_SUFFIXES
    if is_text and _is_plain_list(path) and not _has_split_column(path):
        for number, line in numbered_lines(path):
            id_, label = (
                found.groups("") if (found := _LINE.fullmatch(line.strip())) else (line, "")
            )
            if own := split_in(label) or split:
                yield id_.strip(), own
            elif number > 1:
                raise InputError(f"{path}, line {number}: {id_} has no split. Write one after it.")
        return
    for table in read_tables(path):
        columns = choose_columns(table, Form(), ["video"]).columns
        # Where a file maps each id to its split, that is read as if it were a caption.
        stated = columns.get("split") or (None if split else columns.get("caption"))
        cells = table.columns[stated[0]] if stated else [None] * len(table)
        for row, (id_, own) in enumerate(
            zip(table.columns[columns["video"][0]], cells, strict=True)
        ):
            own = table.split or split or "" if is_blank(own) else str(own)
            yield str(id_).strip(), split_in(own) or parse_split(own, table.place(row))


def _has_split_column(path: Location) -> bool:
    names = header.names if (header := find_header(path)) else []
    has_split = not set(SPLIT_NAMES).isdisjoint(map(plain_name, names))
    return has_split and len(names) <= 3 and "a caption" not in map(likeness, names)


def _is_plain_list(path: Location) -> bool:
    rows = [
        _LINE.fullmatch(line.strip()[:1000])
        for _, line in itertools.islice(numbered_lines(path), 20)
    ]
    return bool(rows) and all(
        row
        and len(row[1].split()) <= _MOST_WORDS_OF_AN_ID
        and likeness(row[1]) != "a caption"
        and (not row[2] or row[2].isdigit() or split_in(row[2]))
        for row in rows
    )
