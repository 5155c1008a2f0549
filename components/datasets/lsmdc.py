"""LSMDC's tables, which have no header. The clips are cut already, so their times go unused."""

import csv
import itertools
import re
from collections.abc import Iterator

from components.base.errors import InputError
from components.data.clips import Annotation, split_named_in
from components.datasets.delimited import MOST_TITLE_LINES
from components.datasets.records import numbered_lines
from components.io.locations import Location

# The clip, and its aligned and extracted start and end. The sentence follows.
_ROW = re.compile(r""" *"?[^\s";]+?"? *([\t;,])(?: *"?\d\d\.\d\d\.\d\d\.\d{3}"? *(?:\1|$)){4}""")


def is_lsmdc(path: Location) -> bool:
    return any(
        _ROW.match(line) for _, line in itertools.islice(numbered_lines(path), MOST_TITLE_LINES)
    )


def read_lsmdc(path: Location) -> Iterator[Annotation]:
    split = split_named_in(path.stem)
    for place, line in itertools.dropwhile(
        lambda pair: not _ROW.match(pair[1]), numbered_lines(path)
    ):
        if not line.strip(" \t;,"):
            continue
        row, cells = _ROW.match(line), line.split("\t")
        # As published, a sentence may open with a quotation mark that is part of it.
        if row and (row[1] != "\t" or line.startswith('"')):
            cells = next(csv.reader([line], delimiter=row[1]))
        if not row or any(map(str.strip, cells[6:])):
            raise InputError(f"{place}: expected a clip, four times and a sentence, between tabs.")
        clip = cells[0].strip()
        yield Annotation(clip, "".join(cells[5:6]), split, place, origin=clip.rpartition("_")[0])
