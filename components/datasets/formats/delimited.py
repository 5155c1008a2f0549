"""Tables of text with a header, as people and spreadsheets save them."""

import csv
import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TextIO

from components.base.errors import InputError
from components.datasets.column_names import VIDEO_NAMES, plain_name
from components.datasets.formats.header import (
    MOST_TITLE_LINES,
    Fit,
    fit_of,
    fitted_columns,
    regular_columns,
    require_distinct,
)
from components.datasets.forms import Form
from components.datasets.table import BLOCK_ROWS, Cells, Table
from components.io.files import opened_text
from components.io.locations import Location
from components.media.discover import has_video_suffix


class Header(NamedTuple):
    fit: Fit
    line: int
    delimiter: str
    names: list[str]


def find_header(path: Location, form: Form = Form()) -> Header | None:  # noqa: B008
    """Returns the likeliest of the first lines, or None if all are blank."""
    with opened_text(path) as text:
        return _header_in(text, form)


def read_delimited(path: Location, form: Form) -> Iterator[Table]:
    with opened_text(path) as text:
        if not (header := _header_in(text, form)):
            return
        require_distinct(header.names, f"{path}, line {header.line}")
        # A program that writes tabs often quotes nothing, and then a quote is only a character.
        is_quoted = header.delimiter != "\t" or _has_sound_quotes(text, header, path)
        yield from _tables(text, header, path, is_quoted)


def _header_in(text: TextIO, form: Form) -> Header | None:
    options = []
    for number, line in enumerate(itertools.islice(text, MOST_TITLE_LINES), 1):
        for delimiter in ",;\t|":
            cells = csv.reader([line[:10_000]], delimiter=delimiter, skipinitialspace=True)
            if any(names := [name.strip() for name in next(cells, [])]):
                options.append(Header(fit_of(names, form), number, delimiter, names))
        if options and max(options).fit.is_whole:
            break
    return max(options, key=lambda own: (own.fit, -own.line, len(own.names)), default=None)


def _tables(text: TextIO, header: Header, path: Location, is_quoted: bool) -> Iterator[Table]:
    rest, first = _lines_after(text, header), header.line + 1
    while (block := list(itertools.islice(rest, BLOCK_ROWS))) or first == header.line + 1:
        lines: Sequence[int] = range(first, after := first + len(block))
        if not (columns := regular_columns(header.names, _split_at_once(block, header))):
            rows, lines, after = _parsed(block, rest, first, header, path, is_quoted)
            is_even = set(map(len, rows)) == {len(header.names)}
            by_column = list(zip(*rows, strict=True)) if is_even else []
            if not (columns := regular_columns(header.names, by_column)):
                numbered = zip(lines, rows, strict=True)
                columns, lines = fitted_columns(header.names, numbered, f"{path}, line ")
        if lines or first == header.line + 1:
            yield Table(str(path), columns, lines)
        first = max(after, first + 1)


def _split_at_once(lines: list[str], header: Header) -> Sequence[Cells]:
    """Returns the columns of whole rows without quotes, faster than `csv` does, or none."""
    text, mark, width = "".join(lines), header.delimiter, len(header.names)
    if '"' in text or set(map(str.count, lines, itertools.repeat(mark))) != {width - 1}:
        return []
    cells = text.removesuffix("\n").replace("\n", mark).split(mark)
    return [cells[at::width] for at in range(width)]


def _parsed(
    block: list[str], rest: Iterator[str], first: int, header: Header, path: Location, quoted: bool
) -> tuple[list[list[str]], Sequence[int], int]:
    """Returns as many rows as the block has lines, each one's first line, and the line after."""
    reader, rows = _reader(itertools.chain(block, rest), header, quoted), list[list[str]]()
    try:
        rows.extend(itertools.islice(reader, len(block)))
    except csv.Error as error:
        line = _first_lines(rows, first)[-1]
        raise InputError(f"{path}, line {line}: {error}. Check the row's quotes.") from None
    lines: Sequence[int] = range(first, after := first + reader.line_num)
    if len(lines) != len(rows):
        lines = _first_lines(rows, first)[:-1]
        _require_no_swallowed_rows(rows, lines, header, path)
    return rows, lines, after


def _lines_after(text: TextIO, header: Header) -> Iterator[str]:
    text.seek(0)
    return itertools.islice(text, header.line, None)


def _reader(lines: Iterator[str], header: Header, is_quoted: bool) -> Any:
    return csv.reader(
        lines,
        delimiter=header.delimiter,
        quoting=csv.QUOTE_MINIMAL if is_quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )


def _first_lines(rows: list[list[str]], first: int) -> list[int]:
    """Returns the line on which each row starts, and the one after them."""
    return list(itertools.accumulate((1 + "".join(row).count("\n") for row in rows), initial=first))


def _has_sound_quotes(text: TextIO, header: Header, path: Location) -> bool:
    if b'"' not in path.read_bytes():
        return True
    try:
        rows = _reader(_lines_after(text, header), header, True)
        return not any(_swallows_rows(row, header) for row in rows)
    except csv.Error:
        return False


def _require_no_swallowed_rows(
    rows: list[list[str]], lines: Sequence[int], header: Header, path: Location
) -> None:
    for line, row in zip(lines, rows, strict=True):
        if _swallows_rows(row, header):
            raise InputError(
                f"{path}, line {line}: a quote opens here, and takes in the rows after it. "
                'Put quotes around that cell, and double the one within it ("").'
            )


def _swallows_rows(row: list[str], header: Header) -> bool:
    """Returns whether a later line of one of its cells names a video, as a row would."""
    if "\n" not in "".join(row):
        return False
    plain = list(map(plain_name, header.names))
    at = next((plain.index(name) for name in VIDEO_NAMES if name in plain), 0)
    later = (line.split(header.delimiter) for cell in row for line in cell.split("\n")[1:])
    own = "".join(row[at : at + 1]).strip()
    names = (cells[at].strip() for cells in later if len(cells) > max(at, 1))
    return any(_is_named_alike(name, own, header.delimiter) for name in names)


def _is_named_alike(name: str, video: str, delimiter: str) -> bool:
    if has_video_suffix(name) or has_video_suffix(video):
        return has_video_suffix(name)
    # Prose has commas, so there a lone word isn't enough.
    have_digits = all(any(map(str.isdigit, text)) for text in (name, video))
    return len(name.split()) == 1 and (delimiter == "\t" or have_digits)
