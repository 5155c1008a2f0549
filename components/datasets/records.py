"""Annotations that come as records with named fields, whichever file holds them."""

import json
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from components.base.errors import InputError
from components.base.lazy import lazy_imports
from components.data.clips import Annotation, parse_split
from components.datasets.times import span_of
from components.io.files import BEYOND_JSON, MOST_TEXT_BYTES, read_text
from components.io.locations import Location

with lazy_imports():
    import pyarrow as pa
    from pyarrow import parquet as pq


# Of several in one record, the first counts.
COLUMNS = {
    "video": (
        *("video", "video_path", "file_name", "filename"),
        *("video_id", "videoid", "clip", "id", "image_id"),
    ),
    "caption": (
        *("caption", "captions", "sentence", "sentences", "description", "text"),
        *("encap", "chcap"),
    ),
}
_OTHER_COLUMNS = ("split", "start", "end", "start_time", "end_time")
_SPREADSHEET_ERRORS = ("#NAME?", "#VALUE!", "#REF!")

Record = Mapping[str, Any]


def annotations_in(record: Any, place: str, split: str | None = None) -> Iterator[Annotation]:
    """Yields the record's captions. The split applies where the record names none."""
    if not isinstance(record, dict):
        raise InputError(f'{place}: expected {{"video": …, "caption": …}}.')
    record = {plain_name(key): value for key, value in record.items() if value is not None}
    name = video_name(first_of(record, COLUMNS["video"]), place)
    given = first_of(record, COLUMNS["caption"])
    captions = given or [""] if isinstance(given, list) else ["" if given is None else given]
    if not all(isinstance(caption, str) for caption in captions):
        raise InputError(f'{place}: "caption" is not text, or a list of texts. Correct it.')
    split = parse_split(str(record["split"]), place) if record.get("split") else split
    span = span_of(record, place)
    # VATEX's ids are the YouTube id, the start and the end.
    origin = name.rsplit("_", 2)[0] if "encap" in record or "chcap" in record else None
    for caption in captions:
        yield Annotation(name, caption, split, place, origin=origin, span=span)


def video_name(value: Any, place: str) -> str:
    name = str(value).strip() if type(value) in (str, int) else ""
    if not name:
        raise InputError(f"{place}: the video is empty. Fill it in, or delete the row.")
    if name in _SPREADSHEET_ERRORS:
        raise InputError(
            f"{place}: the video is {name}, which a spreadsheet makes of an id that starts "
            "with a dash. Import the original again, with that column as text."
        )
    return name.replace("\\", "/")


def plain_name(column: str) -> str:
    return "_".join(column.lower().split())


def first_of(record: Record, names: Sequence[str]) -> Any:
    return next((record[name] for name in names if name in record), None)


def numbered_lines(path: Location) -> Iterator[tuple[str, str]]:
    """Returns the place and the text of each line that isn't blank."""
    name, lines = str(path), enumerate(read_text(path).split("\n"), 1)
    return ((f"{name}, line {number}", line) for number, line in lines if line.strip())


def json_lines(path: Location) -> Iterator[tuple[str, Any]]:
    for place, line in numbered_lines(path):
        try:
            yield place, json.loads(line)
        except json.JSONDecodeError as error:
            raise InputError(f"{place}: {error.msg}. Write one JSON object a line.") from None
        except (RecursionError, ValueError):
            raise InputError(f"{place} {BEYOND_JSON}") from None


def parquet_rows(path: Location, also: Sequence[str] = ()) -> Iterator[tuple[str, Any]]:
    """Reads only the columns that mean something here: another may hold the videos themselves."""
    known, name, number = (
        {*COLUMNS["video"], *COLUMNS["caption"], *_OTHER_COLUMNS, *also},
        str(path),
        0,
    )
    try:
        with path.open("rb") as source, pq.ParquetFile(source) as file:
            columns, size = (
                [column for column in file.schema_arrow.names if plain_name(column) in known],
                0,
            )
            for batch in file.iter_batches(4096, columns=columns):
                if (size := size + batch.nbytes) > MOST_TEXT_BYTES:
                    raise InputError(f"{path} holds over 2 GiB of annotations. Split it.")
                for record in batch.to_pylist():
                    yield f"{name}, row {(number := number + 1)}", record
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} can't be read as Parquet ({error}). Save it again.") from None
