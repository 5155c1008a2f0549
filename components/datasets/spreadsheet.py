"""A plain table of `video,caption[,split]`."""

from collections.abc import Iterator

from components.datasets.delimited import read_rows
from components.datasets.table import Annotation, known_split, parse_split
from components.errors import InputError
from components.locations import Location


def read_spreadsheet(path: Location) -> Iterator[Annotation]:
    """Without a split column, a file named `train.csv`, `val.csv` or `test.csv` is that split."""
    named_split = known_split(path.stem)
    for place, row in read_rows(path, {"video": ["video"], "caption": ["caption"]}):
        if not row["video"]:
            raise InputError(f"{place}: the video is empty. Fill it in, or delete the row.")
        split = parse_split(row["split"], place) if row.get("split") else named_split
        yield Annotation(row["video"].replace("\\", "/"), row["caption"], split, place)
