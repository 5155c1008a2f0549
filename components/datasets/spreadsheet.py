"""Tables of text: your own, MSVD's `video_corpus.csv`, and LSMDC's."""

import re
from collections.abc import Iterator

from components.datasets.delimited import read_rows
from components.datasets.msvd import StandardSplit
from components.datasets.records import COLUMNS, annotations_in, numbered_lines, video_name
from components.datasets.table import Annotation, known_split, split_named_in
from components.errors import InputError
from components.locations import Location

# The clip, its aligned and extracted start and end, and the sentence. The clips are cut already.
_LSMDC_ROW = re.compile(r"([^\t]+)(?:\t\d\d\.\d\d\.\d\d\.\d{3}){4}(?:\t(.*))?")
_MSVD_COLUMNS = {"videoid", "start", "end", "language", "description"}


def read_spreadsheet(path: Location) -> Iterator[Annotation]:
    """Without a split column, a file named `train.csv`, `val.csv` or `test.csv` is that split."""
    if _LSMDC_ROW.fullmatch(next(numbered_lines(path), ("", ""))[1].strip()):
        yield from _read_lsmdc(path)
        return
    named_split, msvd = known_split(path.stem), StandardSplit(path)
    for place, row in read_rows(path, COLUMNS):
        if not row.keys() >= _MSVD_COLUMNS:
            yield from annotations_in(row, place, named_split)
        elif row["language"].lower() == "english":
            start, end = (row[edge].removesuffix(".0") for edge in ("start", "end"))
            name = f"{video_name(row['videoid'], place)}_{start}_{end}"
            yield from msvd.annotated(name, row["description"], place)


def _read_lsmdc(path: Location) -> Iterator[Annotation]:
    split = split_named_in(path.stem)
    for place, line in numbered_lines(path):
        if not (row := _LSMDC_ROW.fullmatch(line.strip())):
            raise InputError(f"{place}: expected a clip, four times and a sentence, between tabs.")
        film = row[1].rpartition("_")[0]
        yield Annotation(row[1], row[2] or "", split, place, origin=film)
