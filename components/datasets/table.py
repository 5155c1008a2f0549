"""The one shape that every kind of annotation file is read into."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

BLOCK_ROWS = 50_000  # a long file comes as several tables, so that unused columns are soon freed
KEY = "(key)"  # the column that holds the keys of a JSON object
LIST_MARK = "[]"  # in a column's name, as in `annotations[].sentence`

Cells = Sequence[Any]
Role = Literal[
    "video", "caption", "split", "start", "end", "duration", "times", "prompt", "alias", "origin"
]


@dataclass(frozen=True)
class Table:
    """Some rows of one file, by column. A cell may be a list, and is None where a key is absent."""

    source: str
    columns: Mapping[str, Cells]
    labels: Cells  # of each row, such as its line's number
    pattern: str = "line {}"  # turns a label into a place
    split: str | None = None  # that the rows' key or sheet names
    roles: Mapping[Role, str] = field(default_factory=dict)  # that the file's form settles

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def place(self) -> Callable[[int], str]:
        """It names a row for a message, and doesn't keep the cells alive."""
        source, (before, _, after), labels = self.source, self.pattern.rpartition("{}"), self.labels
        return lambda row: f"{source}, {before}{labels[row]}{after}"

    def only(self, rows: Iterable[int]) -> "Table":
        rows = list(rows)
        columns = {name: picked(cells, rows) for name, cells in self.columns.items()}
        return replace(self, columns=columns, labels=picked(self.labels, rows))

    def example(self, column: str) -> Any:
        """Returns the column's first cell that isn't blank, or None."""
        return next((cell for cell in self.columns[column] if not is_blank(cell)), None)


def picked[T](cells: Sequence[T] | Mapping[int, T], rows: Iterable[int]) -> list[T]:
    if isinstance(rows, range) and isinstance(cells, list) and rows == range(len(cells)):
        return cells.copy()
    return list(map(cells.__getitem__, rows))


def is_blank(cell: Any) -> bool:
    if isinstance(cell, str):
        return not cell.strip()
    return cell is None or cell == [] or cell != cell  # pandas writes NaN for a blank


def innermost(cell: Any) -> Any:
    """Returns the first value of a list, however deep it lies."""
    while isinstance(cell, list):
        cell = cell[0] if cell else None
    return cell
