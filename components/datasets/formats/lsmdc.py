"""LSMDC's tables, which have no header. The clips are cut already, so their times go unused."""

import csv
import itertools
import re

from components.base.errors import InputError
from components.datasets.formats.header import MOST_TITLE_LINES
from components.datasets.table import Table
from components.io.files import numbered_lines
from components.io.locations import Location

# The clip, and its aligned and extracted start and end. The sentence follows.
_ROW = re.compile(r""" *"?[^\s";]+?"? *([\t;,])(?: *"?\d\d\.\d\d\.\d\d\.\d{3}"? *(?:\1|$)){4}""")


def is_lsmdc(path: Location) -> bool:
    first = itertools.islice(numbered_lines(path), MOST_TITLE_LINES)
    return any(_ROW.match(line[:1000]) for _, line in first)


def read_lsmdc(path: Location) -> Table:
    clips, sentences, numbers = [], [], []
    lines = itertools.dropwhile(lambda pair: not _ROW.match(pair[1]), numbered_lines(path))
    for number, line in lines:
        if not line.strip(" \t;,"):
            continue
        row, cells = _ROW.match(line), line.split("\t")
        # As published, a sentence may open with a quotation mark that is part of it.
        if row and (row[1] != "\t" or line.startswith('"')):
            cells = next(csv.reader([line], delimiter=row[1]))
        if not row or any(map(str.strip, cells[6:])):
            raise InputError(
                f"{path}, line {number}: expected a clip, four times and a sentence, between tabs."
            )
        clips.append(cells[0].strip())
        sentences.append("".join(cells[5:6]))
        numbers.append(number)
    films = [clip.rpartition("_")[0] for clip in clips]
    columns = {"clip": clips, "sentence": sentences, "film": films}
    return Table(str(path), columns, numbers, roles={"origin": "film"})
