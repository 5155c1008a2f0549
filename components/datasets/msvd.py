"""MSVD's standard split, for its files that name clips by their YouTube id, start and end."""

from components.base.errors import InputError
from components.datasets.annotations import Annotations
from components.datasets.formats.msvd_text import YOUTUBE_NAME, youtube_names
from components.io.locations import Location

# It takes the 1,970 clips in the order of their names: 1,200, 100 and 670.
_FIRST_VAL, _FIRST_TEST = "bQJQGoJF7_k_162_169", "eyhzdC936uk_15_27"


def with_standard_split(rows: Annotations, path: Location) -> Annotations:
    """It drops the clips that a mapping beside the file lacks: the corpus has lost videos too."""
    for row, name in enumerate(rows.videos):
        if not YOUTUBE_NAME.fullmatch(name):
            raise InputError(
                f"{rows.place(row)}: {name!r} is no MSVD clip, such as -4wsuPCjDBc_5_15. "
                "Correct it."
            )
    ids = {name: id_ for id_, name in youtube_names(path).items()}
    rows = rows.only([row for row, name in enumerate(rows.videos) if name in ids or not ids])
    rows.splits = [
        "train" if name < _FIRST_VAL else "val" if name < _FIRST_TEST else "test"
        for name in rows.videos
    ]
    rows.aliases, rows.origins = list(map(ids.get, rows.videos)), [n[:11] for n in rows.videos]
    return rows
