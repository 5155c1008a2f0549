"""A study's table, for people, for spreadsheets and for papers."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from components.io.tables import write_table
from tuning.ranking import SIGNIFICANCE, Row, Spread
from tuning.study import REPEATS, label, short_name

_METRICS = ("BLEU-4", "METEOR", "ROUGE-L", "CIDEr")
_LATEX = {
    **{symbol: f"\\{symbol}" for symbol in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$"},
    **{"[": "{[}", "]": "{]}"},  # after a line's end, a bracket would start an option
}


class Table(NamedTuple):
    columns: list[str]
    rows: list[list[Any]]

    def records(self) -> list[dict[str, Any]]:
        return [dict(zip(self.columns, row, strict=True)) for row in self.rows]


def _columns(rows: Sequence[Row]) -> list[tuple[Literal["val", "test"], str]]:
    if "fold" in rows[0].trials[0].params:  # cross-validation leaves the test clips unseen
        return [("val", metric) for metric in _METRICS]
    return [("val", "CIDEr"), *(("test", metric) for metric in _METRICS)]


def for_people(rows: Sequence[Row]) -> Table:
    names = [short_name(name, rows[0].params) for name in rows[0].params]
    cells = [
        [
            *map(label, row.params.values()),
            *(_shown(row.spread(*column)) for column in _columns(rows)),
            _remark(row, row is rows[0]),
        ]
        for row in rows
    ]
    return Table([*names, *(" ".join(column) for column in _columns(rows)), "note"], cells)


def for_programs(rows: Sequence[Row]) -> Table:
    """Numbers are unrounded, with their deviations in columns of their own."""
    scores = [f"{split} {metric}{end}" for split, metric in _columns(rows) for end in ("", " sd")]
    cells = [
        [
            *(label(v) if isinstance(v, list | dict) else v for v in row.params.values()),
            *(n for column in _columns(rows) for n in row.spread(*column) or (None, None)),
            *(len(row.finished), row.p_value, _remark(row, row is rows[0])),
        ]
        for row in rows
    ]
    return Table([*rows[0].params, *scores, "seeds", "p", "note"], cells)


def for_dashboard(rows: Sequence[Row]) -> Table:
    """MLflow's viewer blanks a column with a dot in its name, and shows every digit."""
    names, cells = for_programs(rows)
    used = [at for at in range(len(names)) if any(row[at] is not None for row in cells)]
    rounded = [
        [
            round(v, 3) if isinstance(v, float) and at >= len(rows[0].params) else v
            for at, v in enumerate(row)
        ]
        for row in cells
    ]
    columns = [short_name(names[at], names).replace(".", " ") for at in used]
    return Table(columns, [[row[at] for at in used] for row in rounded])


def write_tables(rows: Sequence[Row], folder: Path) -> None:
    table = for_programs(rows)
    texts = [
        {n: "" if v is None else str(v) for n, v in record.items()} for record in table.records()
    ]
    write_table(texts, dict.fromkeys(table.columns, str), folder / "table.csv")
    (folder / "table.md").write_text(markdown(for_people(rows)), encoding="utf-8")
    (folder / "table.tex").write_text(latex(for_people(rows)), encoding="utf-8")


def markdown(table: Table) -> str:
    def line(cells: Sequence[str]) -> str:
        # An underscore within a word is no emphasis.
        escaped = (re.sub(r"[\\`*\[\]<>|&~$]|\b_|_\b", r"\\\g<0>", _one_line(c)) for c in cells)
        return f"| {' | '.join(escaped)} |\n"

    return "".join(map(line, [table.columns, ["---"] * len(table.columns), *table.rows]))


def latex(table: Table) -> str:
    """Needs the booktabs package."""

    def line(cells: Sequence[str]) -> str:
        return (
            " & ".join(_one_line(cell).translate(str.maketrans(_LATEX)) for cell in cells) + r" \\"
        )

    alignment = "".join("r" if name.endswith(_METRICS) else "l" for name in table.columns)
    head = [rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", line(table.columns), r"\midrule"]
    return "\n".join([*head, *map(line, table.rows), r"\bottomrule", r"\end{tabular}", ""])


def _one_line(cell: str) -> str:
    return " ".join(cell.split())


def _shown(spread: Spread | None) -> str:
    if spread is None:
        return ""
    return f"{spread.mean:.1f}" + ("" if spread.deviation is None else f" ± {spread.deviation:.1f}")


def _remark(row: Row, is_first: bool) -> str:
    remarks = ["best"] if is_first and row.finished else []
    if row.p_value is not None:
        verdict = "worse beyond noise" if row.p_value < SIGNIFICANCE else "within noise"
        remarks.append(f"{verdict} (p = {row.p_value:.2f})")
    for trial in row.trials:
        seed = "".join(f"{name} {trial.params[name]} " for name in REPEATS if name in trial.params)
        if trial.status == "stopped":
            remarks.append(f"{seed}stopped early, at {trial.curve[-1][0]}%")
        elif trial.status != "finished":
            remarks.append(f"{seed}failed: {trial.error}")
    return "; ".join(remarks)
