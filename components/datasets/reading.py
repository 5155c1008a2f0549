"""Reading one annotation file whole, with a record of how it was read."""

from collections.abc import Iterable
from typing import NamedTuple

from components.base.errors import InputError
from components.data.clips import Reading
from components.datasets.annotations import Annotations, annotations_in
from components.datasets.formats.msvd_text import SENTS_FILE
from components.datasets.formats.reading import is_plain_msvd, read_tables
from components.datasets.forms import MSVD, Form
from components.datasets.msvd import with_standard_split
from components.datasets.roles import choose_columns
from components.datasets.table import Role, Table
from components.io.locations import Location

_FEW_ROWS = 10  # that may be left out of any file; of a longer one, up to half


class Read(NamedTuple):
    rows: Annotations
    reading: Reading
    splits_from: str | None  # if the file itself gives any
    faults: list[str]  # one for each row that is left out
    doubts: list[str]


def read_annotations(
    path: Location,
    form: Form = Form(),  # noqa: B008
    needs: Iterable[Role] = ("video", "caption"),
) -> Read:
    read = annotations_of(read_tables(path, form), str(path), form, needs)
    is_text = is_plain_msvd(path) and not SENTS_FILE.fullmatch(path.name)
    if is_text or read.reading.known_as == MSVD.name:
        rows = with_standard_split(read.rows, path)
        return read._replace(rows=rows, splits_from="MSVD's standard split")
    return read


def annotations_of(
    tables: Iterable[Table], source: str, form: Form, needs: Iterable[Role] = ("video", "caption")
) -> Read:
    parts, faults, doubts = list[Annotations](), list[str](), dict[str, None]()
    used, ignored, splits_from = dict[str, dict[str, None]](), dict[str, None](), None
    known_as, is_cut = None, False
    for table in tables:
        choice = choose_columns(table, form, needs)
        found, left_out = annotations_in(table, choice)
        parts += found
        faults += left_out
        more = {"caption": choice.more_captions}
        for role, names in (*choice.columns.items(), *more.items(), ("only", choice.form.only)):
            used.setdefault(role, {}).update(dict.fromkeys(names))
        ignored |= dict.fromkeys(choice.ignored)
        doubts |= dict.fromkeys(choice.doubts)
        known_as, is_cut = choice.known.name or None, bool(choice.form.cut)
        if "split" in choice.columns:
            splits_from = f"the column {choice.columns['split'][0]}"
        elif table.split:
            splits_from = "the keys or sheets that name them"
    rows = Annotations.joined(parts)
    if faults and (not rows or len(faults) > max(_FEW_ROWS, len(rows))):
        raise InputError(
            f"{faults[0]}. {len(faults)} of the file's rows can't be used. Correct them, or name "
            "the right `columns` in a YAML for the dataset."
        )
    columns = {role: list(names) for role, names in used.items() if names}
    unused = [name for name in ignored if not any(name in names for names in used.values())]
    reading = Reading(source, known_as, columns, unused, is_cut)
    return Read(rows, reading, splits_from if any(rows.splits) else None, faults, list(doubts))
