"""Which reader a file takes."""

from collections.abc import Callable, Iterator

from components.base.errors import InputError
from components.datasets.formats.delimited import read_delimited
from components.datasets.formats.documents import read_document, read_json_lines
from components.datasets.formats.lsmdc import is_lsmdc, read_lsmdc
from components.datasets.formats.msvd_text import is_msvd_text, read_msvd_text, starts_as_msvd
from components.datasets.formats.parquet import read_parquet
from components.datasets.formats.workbook import read_workbook
from components.datasets.forms import Form
from components.datasets.table import Table
from components.io.locations import Location

REMEDY = (
    "Expected a table of video,caption (CSV, TSV, Excel's .xlsx, JSON, JSONL or Parquet), a .txt "
    "beside each video, a published dataset's files, or a YAML that names `annotations`."
)


def _read_text(path: Location, form: Form) -> Iterator[Table]:
    if is_plain_msvd(path):
        yield read_msvd_text(path)
    elif is_lsmdc(path):
        yield read_lsmdc(path)
    else:
        yield from read_delimited(path, form)


_READERS: dict[str, Callable[[Location, Form], Iterator[Table]]] = {
    **dict.fromkeys((".csv", ".tsv", ".txt"), _read_text),
    **dict.fromkeys((".jsonl", ".ndjson"), read_json_lines),
    ".json": read_document,
    ".parquet": read_parquet,
    ".xlsx": read_workbook,
}
ANNOTATION_SUFFIXES = tuple(_READERS)


def is_plain_msvd(path: Location) -> bool:
    return path.suffix.lower() == ".txt" and (is_msvd_text(path.name) or starts_as_msvd(path))


def read_tables(path: Location, form: Form = Form()) -> Iterator[Table]:  # noqa: B008
    if not (reader := _READERS.get(path.suffix.lower())):
        raise InputError(f"{path} is not an annotation file. {REMEDY}")
    return reader(path, form)
