"""A comparison of runs or prediction files, as tables and as a page with them side by side."""

from collections.abc import Sequence
from functools import partial
from pathlib import PurePath
from string import ascii_uppercase
from typing import Any

from components.data.clips import Clip
from components.io.markup import PaperTable, Table, latex, markdown
from components.io.tables import write_table
from infra.home import is_run_id
from infra.stores.outputs import Writer
from tuning.ranking import SIGNIFICANCE
from workflows.review.page import Card, clips_page
from workflows.review.report_files import text_writer


def comparison_writers(
    report: dict[str, Any],
    clips: Sequence[Clip],
    captions: Sequence[Sequence[str]],
    cider: Sequence[Sequence[float | None]],
) -> dict[str, Writer]:
    """The captions and their CIDEr are by side, and then by clip."""
    rows, names = report["rows"], _short_names([row["name"] for row in report["rows"]])
    records = [
        {"name": row["name"], **row["scores"]}
        | {f"{metric} p": p for metric, p in row.get("p_values", {}).items()}
        for row in rows
    ]
    paper = _paper_table(names, rows, report["signature"])

    def page() -> str:
        sides = [
            f"{letter}: {name}" for letter, name in zip(ascii_uppercase * 99, names, strict=False)
        ]
        cards = [
            Card(
                clip,
                [{"caption": c[at], "score": s[at]} for c, s in zip(captions, cider, strict=True)],
                clip.captions,
            )
            for at, clip in enumerate(clips)
        ]
        scores = (
            f"{s[0]} {_shown(r['scores']['CIDEr'])}" for s, r in zip(sides, rows, strict=True)
        )
        summary = f"CIDEr on {len(clips)} {report['split']} clips: {', '.join(scores)}."
        return clips_page(" against ".join(names), summary, "CIDEr", cards, sides)

    return {
        "table.csv": partial(write_table, records, dict.fromkeys(records[-1], str), suffix=".csv"),
        "table.md": text_writer(lambda: f"{markdown(paper.marked())}\n{paper.footnote}\n"),
        "table.tex": text_writer(lambda: latex(paper)),
        "gallery.html": text_writer(page),
    }


def _paper_table(
    names: Sequence[str], rows: Sequence[dict[str, Any]], signature: str
) -> PaperTable:
    metrics = list(rows[0]["scores"])
    cells = [[n, *map(_shown, r["scores"].values())] for n, r in zip(names, rows, strict=True)]
    daggers = {
        (line, column)
        for line, row in enumerate(rows)
        for column, metric in enumerate(metrics, 1)
        if (row.get("p_values", {}).get(metric) or 1) < SIGNIFICANCE
    }
    footnote = f"† differs from the first row at p < {SIGNIFICANCE}. {signature}"
    scores = range(1, len(metrics) + 1)
    return PaperTable(Table(["model", *metrics], cells), 1, scores, daggers, footnote)


def _short_names(names: Sequence[str]) -> list[str]:
    short = [name[:8] if is_run_id(name) else PurePath(name).stem for name in names]
    return short if len(set(short)) == len(short) else list(names)


def _shown(score: float | None) -> str:
    return "" if score is None else f"{score:.1f}"
