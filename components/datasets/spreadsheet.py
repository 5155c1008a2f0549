"""Tables of text: your own, MSVD's `video_corpus.csv`, and LSMDC's."""

from collections.abc import Iterator

from components.data.clips import Annotation, known_split
from components.datasets.delimited import read_rows
from components.datasets.lsmdc import is_lsmdc, read_lsmdc
from components.datasets.msvd import StandardSplit
from components.datasets.records import COLUMNS, annotations_in, first_of, video_name
from components.io.locations import Location

_MSVD_COLUMNS = {"start", "end", "language", "description"}
_MSVD_IDS = ("videoid", "video_id")


def read_spreadsheet(path: Location) -> Iterator[Annotation]:
    """Without a split column, a file named `train.csv`, `val.csv` or `test.csv` is that split."""
    if is_lsmdc(path):
        yield from read_lsmdc(path)
        return
    named_split, msvd = known_split(path.stem), StandardSplit(path)
    for place, row in read_rows(path, COLUMNS):
        if not row.keys() >= _MSVD_COLUMNS or row.keys().isdisjoint(_MSVD_IDS):
            yield from annotations_in(row, place, named_split)
        elif row["language"].lower() == "english":
            start, end = (row[edge].removesuffix(".0") for edge in ("start", "end"))
            name = f"{video_name(first_of(row, _MSVD_IDS), place)}_{start}_{end}"
            yield from msvd.annotated(name, row["description"], place)
