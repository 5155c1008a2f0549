"""A plain table of `video,caption[,split]`."""

import csv
import io
import itertools
from collections.abc import Iterator
from pathlib import Path

from components.datasets.table import Annotation, known_split, parse_split
from components.errors import InputError
from components.files import read_text

_COLUMNS = ("video", "caption", "split")
_MOST_TITLE_LINES = 50


def read_spreadsheet(path: Path) -> Iterator[Annotation]:
    """Without a split column, a file named `train.csv`, `val.csv` or `test.csv` is that split."""
    lines = io.StringIO(read_text(path))
    header_line, delimiter, header = _find_header(lines, path)
    rows = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
    name, line = str(path), header_line + 1
    try:
        for row in rows:
            place, line = f"{name}, line {line}", header_line + rows.line_num + 1
            if any(cell.strip() for cell in row) and _names(row) != header:
                yield _annotation(row, header, known_split(path.stem), place)
    except csv.Error as error:
        raise InputError(f"{name}, line {line}: {error}. Check the row's quotes.") from None


def _names(row: list[str]) -> list[str]:
    return [cell.strip().lower() for cell in row]


def _find_header(lines: Iterator[str], path: Path) -> tuple[int, str, list[str]]:
    """Reads `lines` up to and including the header."""
    for number, line in enumerate(itertools.islice(lines, _MOST_TITLE_LINES), 1):
        for delimiter in ",;\t|":
            cells = csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True)
            header = _names(next(cells, []))
            if "video" in header and "caption" in header:
                if doubled := [name for name in _COLUMNS if header.count(name) > 1]:
                    raise InputError(
                        f"{path}, line {number}: two columns are named {doubled[0]}. Keep one."
                    )
                return number, delimiter, header
    raise InputError(
        f"{path}, line 1: no header names the columns. Start with `video,caption` or "
        "`video,caption,split`."
    )


def _annotation(row: list[str], header: list[str], split: str | None, place: str) -> Annotation:
    cells = list(itertools.zip_longest(header, (cell.strip() for cell in row), fillvalue=""))
    after_caption = cells[header.index("caption") + 1 :]
    if any(cell and not name for name, cell in after_caption):
        raise InputError(
            f"{place}: more cells than named columns. Put quotes around a caption with commas."
        )
    values = dict(cells)
    if not values["video"]:
        raise InputError(f"{place}: the video is empty. Fill it in, or delete the row.")
    if values.get("split"):
        split = parse_split(values["split"], place)
    return Annotation(values["video"].replace("\\", "/"), values["caption"], split, place)
