"""How a table is to be read, as a dataset's YAML says or as a published dataset needs."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple

from components.datasets.column_names import plain_name, spellings
from components.datasets.table import Role, Table
from components.settings.base import Settings

TEMPLATE_FIELD = re.compile(r"\{([^{}]+)\}")


@dataclass(frozen=True)
class Form(Settings):
    """What it doesn't say is worked out from the columns' names."""

    columns: dict[Role, str | list[str] | None] = field(default_factory=dict)  # None: no such one
    rows: str | None = None  # the key of a JSON file, or the sheet of a workbook, that holds them
    only: dict[str, str | int | bool] = field(default_factory=dict)  # rows with these cells
    ignore: tuple[str, ...] = ()
    time_unit: float | None = field(default=None, metadata={"gt": 0})  # in seconds
    cut: bool | None = None  # the videos are the clips, and the times are in their sources

    def over(self, other: "Form") -> "Form":
        """Returns it with whatever it leaves open taken from the other."""
        return Form(
            other.columns | self.columns,
            self.rows or other.rows,
            self.only or other.only,
            other.ignore + self.ignore,
            self.time_unit or other.time_unit,
            other.cut if self.cut is None else self.cut,
        )

    def names(self, role: Role) -> list[str]:
        given = self.columns.get(role) or []
        return [given] if isinstance(given, str) else given

    def named_columns(self) -> set[str]:
        """Returns the plain names of all the columns that it reads."""
        names = [name for role in self.columns for name in self.names(role)]
        parts = [part for name in names for part in TEMPLATE_FIELD.findall(name) or [name]]
        return set(map(plain_name, [*parts, *self.only]))


class KnownDataset(NamedTuple):
    name: str
    has: str  # the columns by which it is known, in plain form
    form: Form
    videos_like: str = ""  # a pattern that its first cell of the first of those must fit too
    origin_pattern: str = ""  # its group is the source video, within a clip's name


MSVD = KnownDataset(
    "MSVD",
    "videoid start end language description",
    Form(
        {"video": "{videoid}_{start}_{end}", "caption": "description"},
        only={"language": "english"},
        cut=True,
    ),
)
_VATEX_ORIGIN = r"(.*)_[^_]*_[^_]*"
_WEBVID = Form({"video": "videoid", "caption": "name"})
KNOWN_DATASETS = (
    MSVD,
    KnownDataset(
        "MSR-VTT", "videoid url starttime endtime", Form({"origin": "url"}, cut=True), r"video\d+"
    ),
    KnownDataset("MSR-VTT", "videoid url senid", Form({"origin": "url"}, cut=True)),
    KnownDataset("VATEX", "encap", Form(ignore=("chCap",), cut=True), "", _VATEX_ORIGIN),
    KnownDataset("VATEX", "chcap", Form(cut=True), "", _VATEX_ORIGIN),
    KnownDataset("COCO", "imageid filename", Form({"alias": "image_id"})),
    KnownDataset("WebVid", "videoid name pagedir", _WEBVID),
    KnownDataset("WebVid", "videoid name contenturl", _WEBVID),
)
UNKNOWN = KnownDataset("", "", Form())
KNOWN_COLUMNS = {name for known in KNOWN_DATASETS for name in known.has.split()}


def known_dataset(table: Table) -> KnownDataset:
    columns = {spellings(column)[0]: column for column in table.columns}
    for known in KNOWN_DATASETS:
        if columns.keys() >= set(has := known.has.split()) and (
            not known.videos_like
            or re.fullmatch(known.videos_like, str(table.example(columns[has[0]])))
        ):
            return known
    return UNKNOWN
