"""Parquet, of which only the columns that may matter are read: another may hold the videos."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from components.base.errors import InputError
from components.base.lazy import lazy_imports
from components.datasets.column_names import may_matter, plain_name, spellings
from components.datasets.formats.conversations import TURN_KEYS
from components.datasets.formats.records import table_of
from components.datasets.forms import KNOWN_COLUMNS, Form
from components.datasets.table import BLOCK_ROWS, Table
from components.io.files import MOST_TEXT_BYTES
from components.io.locations import Location

with lazy_imports():
    import pyarrow as pa
    from pyarrow import parquet as pq


def read_parquet(path: Location, form: Form) -> Iterator[Table]:
    try:
        with path.open("rb") as source, pq.ParquetFile(source) as file:
            leaves, first, size = _leaves(file, form), 1, 0
            read = {leaf.partition(".")[0] for leaf in leaves}
            unread = [name for name in file.schema_arrow.names if name not in read | set(leaves)]
            for batch in file.iter_batches(BLOCK_ROWS // 10, columns=leaves):
                if (size := size + batch.nbytes) > MOST_TEXT_BYTES:
                    raise InputError(f"{path} holds over 2 GiB of annotations. Split it.")
                table = _table(batch, str(path), range(first, first := first + len(batch)))
                blank = dict.fromkeys(unread, [None] * len(table))
                yield replace(table, columns={**table.columns, **blank})
    except (pa.ArrowException, OSError) as error:
        raise InputError(f"{path} can't be read as Parquet ({error}). Save it again.") from None


def _leaves(file: Any, form: Form) -> list[str]:
    """Returns the paths of what is text, or a number that its name gives a use."""
    wanted, leaves = form.named_columns() | KNOWN_COLUMNS, []
    for leaf in map(file.schema.column, range(len(file.schema))):
        name = leaf.path.replace(".list.element", "").replace(".list.item", "")
        is_text = leaf.logical_type.type == "STRING"
        is_bytes = "BYTE_ARRAY" in leaf.physical_type and leaf.logical_type.type == "NONE"
        is_named = may_matter(name) or not wanted.isdisjoint(spellings(name))
        if is_text or (is_named and not is_bytes) or plain_name(name).startswith(TURN_KEYS):
            leaves.append(leaf.path)
    return leaves


def _table(batch: Any, source: str, numbers: range) -> Table:
    if any("struct" in str(kind) for kind in batch.schema.types):
        return table_of(batch.to_pylist(), source, numbers, "row {}")
    return Table(source, batch.to_pydict(), numbers, "row {}")
