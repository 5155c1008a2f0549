"""A study's table, for people, for spreadsheets and for papers."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal, NamedTuple

from components.io.markup import PaperTable, Table, latex, markdown
from components.io.tables import write_table
from tuning.columns import SCORES, Columns
from tuning.ranking import SIGNIFICANCE, Row, Spread
from tuning.study import REPEATS, label, short_name

_USUAL = Columns()


class _Measure(NamedTuple):
    """One column of numbers."""

    split: Literal["val", "test", "cost", "published"]
    metric: str

    @property
    def title(self) -> str:
        return self.metric if self.split == "cost" else f"{self.split} {self.metric}"


def _measures(rows: Sequence[Row], columns: Columns) -> list[_Measure]:
    is_folded = "fold" in rows[0].trials[0].params  # which leaves the test clips unseen
    measures = [] if is_folded and "CIDEr" in columns.metrics else [_Measure("val", "CIDEr")]
    for metric in columns.metrics:
        split: Any = "cost" if metric not in SCORES else "val" if is_folded else "test"
        measures.append(_Measure(split, metric))
        published = _Measure("published", metric)
        if any(_spread(row, published, columns) for row in rows):
            measures.append(published)
    return measures


def _spread(row: Row, measure: _Measure, columns: Columns) -> Spread | None:
    if measure.split != "published":
        return row.spread(measure.split, measure.metric)
    score = columns.published.score(row.params, measure.metric) if columns.published else None
    return None if score is None else Spread(score, None)


def for_people(rows: Sequence[Row], columns: Columns = _USUAL) -> Table:
    names = [short_name(name, rows[0].params) for name in rows[0].params]
    measures = _measures(rows, columns)
    cells = [
        [
            *map(label, row.params.values()),
            *(_shown(_spread(row, measure, columns), measure) for measure in measures),
            _remark(row, row is rows[0]),
        ]
        for row in rows
    ]
    return Table([*names, *(measure.title for measure in measures), "note"], cells)


def for_paper(rows: Sequence[Row], columns: Columns = _USUAL) -> PaperTable:
    """It has a dagger in place of the note, and no scores of trials that didn't finish."""
    (names, cells), labels = for_people(rows, columns), len(rows[0].params)
    kept = [
        own[:-1] if row.finished else [*own[:labels], *[""] * (len(own) - labels - 1)]
        for row, own in zip(rows, cells, strict=True)
    ]
    measures = enumerate(_measures(rows, columns), labels)
    scores = [column for column, measure in measures if measure.split in ("val", "test")]
    worse = (line for line, row in enumerate(rows) if row.gap and row.gap.p_value < SIGNIFICANCE)
    daggers = {(line, names.index("val CIDEr")) for line in worse}
    footnote = f"Rows are ranked on validation. † is below the first at p < {SIGNIFICANCE}."
    return PaperTable(Table(names[:-1], kept), labels, scores, daggers, footnote)


def for_programs(rows: Sequence[Row], columns: Columns = _USUAL) -> Table:
    """Numbers are unrounded, with their deviations in columns of their own."""
    records, measures = [], _measures(rows, columns)
    for row in rows:
        record = {n: label(v) if isinstance(v, list | dict) else v for n, v in row.params.items()}
        for measure in measures:
            record[measure.title], deviation = _spread(row, measure, columns) or (None, None)
            if measure.split != "published":
                record[f"{measure.title} sd"] = deviation
        gap, margin, p_value = row.gap or (None, None, None)
        record |= {"seeds": len(row.finished), "p": p_value, "note": _remark(row, row is rows[0])}
        records.append(record | {"gap": gap, "gap margin": margin})
    return Table(list(records[0]), [list(record.values()) for record in records])


def for_dashboard(rows: Sequence[Row], columns: Columns) -> Table:
    """MLflow's viewer blanks a column with a dot in its name, and shows every digit."""
    names, cells = for_programs(rows, columns)
    used = [at for at in range(len(names)) if any(row[at] is not None for row in cells)]
    rounded = [
        [
            round(v, 3) if isinstance(v, float) and at >= len(rows[0].params) else v
            for at, v in enumerate(row)
        ]
        for row in cells
    ]
    titles = [short_name(names[at], names).replace(".", " ") for at in used]
    return Table(titles, [[row[at] for at in used] for row in rounded])


def write_tables(rows: Sequence[Row], columns: Columns, folder: Path) -> None:
    table = for_programs(rows, columns)
    write_table(table.records(), dict.fromkeys(table.columns, str), folder / "table.csv")
    (folder / "table.md").write_text(markdown(for_people(rows, columns)), encoding="utf-8")
    (folder / "table.tex").write_text(latex(for_paper(rows, columns)), encoding="utf-8")


def _shown(spread: Spread | None, measure: _Measure) -> str:
    if spread is None:
        return ""
    if measure.metric == "parameters":
        return f"{spread.mean / 1e6:.3g}M"
    return f"{spread.mean:.1f}" + ("" if spread.deviation is None else f" ± {spread.deviation:.1f}")


def _remark(row: Row, is_first: bool) -> str:
    remarks = ["best"] if is_first and row.finished else []
    if gap := row.gap:
        verdict = "worse beyond noise" if gap.p_value < SIGNIFICANCE else "within noise"
        remarks.append(f"{gap.size:.1f} ± {gap.margin:.1f}, {verdict} (p = {gap.p_value:.2f})")
    for trial in row.trials:
        seed = "".join(f"{name} {trial.params[name]} " for name in REPEATS if name in trial.params)
        if trial.status == "stopped":
            remarks.append(f"{seed}stopped early, at {trial.curve[-1][0]}%")
        elif trial.status != "finished":
            remarks.append(f"{seed}failed: {trial.error}")
    return "; ".join(remarks)
