"""Tables as Markdown and as LaTeX, in which every cell stays the text that it is."""

import re
import unicodedata
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"
_LATEX = str.maketrans({
    **{symbol: f"\\{symbol}" for symbol in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$"},
    **{"≤": r"$\le$", "≥": r"$\ge$", "−": "$-$"},
    **{"[": "{[}", "]": "{]}", "*": "{*}"},  # after a line's end, these would start an option
    **{
        letter: f"$\\{name.title() if letter.isupper() else name.lower()}$"
        for letter in _GREEK
        for name in [unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA")]
    },
})  # fmt: skip


class Table(NamedTuple):
    columns: list[str]
    rows: list[list[Any]]

    def records(self) -> list[dict[str, Any]]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]


class PaperTable(NamedTuple):
    """A table whose first columns name its rows, and whose others start with a number."""

    table: Table
    labels: int  # of those first columns
    scores: Collection[int]  # the columns whose highest number is set in bold
    daggers: Collection[tuple[int, int]]  # the row and column of each cell that the footnote is of
    footnote: str

    def marked(self) -> Table:
        """Returns the table with its daggers."""
        rows = [
            [cell + "†" * ((line, column) in self.daggers) for column, cell in enumerate(row)]
            for line, row in enumerate(self.table.rows)
        ]
        return Table(self.table.columns, rows)


def as_entities(text: str) -> str:
    """Returns it as Markdown that no renderer takes for markup, mathematics or emoji."""
    return re.sub(r"[\\`*\[\]<>|&~$:@_]", lambda found: f"&#{ord(found[0])};", text)


def markdown(table: Table, entities: bool = False) -> str:
    """With `entities` it is harder to read as text, but safe in any renderer."""

    def escaped(cell: str) -> str:
        if entities:
            return as_entities(cell)
        # An underscore within a word is no emphasis.
        return re.sub(r"[\\`*\[\]<>|&~$]|\b_|_\b", r"\\\g<0>", cell)

    def line(cells: Sequence[str]) -> str:
        return f"| {' | '.join(escaped(_one_line(cell)) for cell in cells)} |\n"

    return "".join(map(line, [table.columns, ["---"] * len(table.columns), *table.rows]))


def latex(paper: PaperTable) -> str:
    """Returns a `tabular` for the booktabs package, under a comment that has the footnote."""
    columns, rows = paper.table
    cells = [[_one_line(cell).translate(_LATEX) or "--" for cell in row] for row in rows]
    for column in paper.scores:
        means = {n: float(row[column].split()[0]) for n, row in enumerate(rows) if row[column]}
        highest = max(means.values(), default=0)
        for line in (line for line, mean in means.items() if mean == highest and rows[1:]):
            cells[line][column] = rf"\textbf{{{cells[line][column]}}}"
    for line, column in paper.daggers:
        cells[line][column] += r"\rlap{$^\dagger$}"
    head = [_one_line(name).translate(_LATEX) for name in columns]
    first, *body = (" & ".join(row) + r" \\" for row in (head, *cells))
    alignment = "l" * paper.labels + "r" * (len(columns) - paper.labels)
    return "\n".join([
        f"% Needs booktabs. The highest score is bold. {_one_line(paper.footnote)}",
        *(rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", first, r"\midrule"),
        *(*body, r"\bottomrule", r"\end{tabular}", ""),
    ])  # fmt: skip


def _one_line(cell: str) -> str:
    return " ".join(cell.split())
