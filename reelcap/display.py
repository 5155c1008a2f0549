"""Each command's result, for people."""

import shlex
import shutil
import sys
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.filesize import decimal
from rich.table import Column, Table

from components.base.progress import note

Report = dict[str, Any]

_WORST_SHOWN, _MOST_CHARACTERS = 20, 200


def diagnosis(rows: list[Report], console: Console) -> None:
    for row in rows:
        name = f"{row['node']}, {row['check']}" if "node" in row else row["check"]
        console.print(f"{name}: {row.get('found') or 'FAILED. ' + row['error']}")


def inspection(result: Report, console: Console) -> None:
    console.print(result["summary"])
    kinds = ("clips", "videos", "captions")
    rows = ([split, *(result[kind][split] for kind in kinds)] for split in result["clips"])
    console.print(_table(("split", *kinds), rows))
    console.print("\n".join(result["problems"]) or "No problems found.")


def keyframes(rows: list[Report], console: Console) -> None:
    for row in rows:
        moments = zip(row.get("frames", ()), row.get("seconds", ()), strict=True)
        listed = ", ".join(f"{frame} ({seconds:.2f} s)" for frame, seconds in moments)
        _video_line(row, listed, console)


def captions(rows: list[Report], console: Console) -> None:
    for row in rows:
        times = _times(row["start"], row["end"]) if "start" in row else ""
        match = f" (match {row['match']:.2f})" if "match" in row else ""
        others = (f"\n  {c['score']:7.2f}  {c['caption']}" for c in row.get("candidates", ()))
        _video_line(row, times + row.get("caption", "") + match + "".join(others), console)


def search(rows: list[Report], console: Console) -> None:
    for row in rows:
        console.print(row["query"])
        for found in row["results"]:
            times = f"  {found['start']:.2f} to {found['end']:.2f} s" if "start" in found else ""
            caption = f"  {_start_of(found['caption'])}" if "caption" in found else ""
            console.print(f"  {found['score']:.2f}  {found['video']}{times}{caption}")


def check(result: Report, console: Console) -> None:
    rows = result["rows"]
    cells = (
        [f"{row['match']:.2f}", row["clip"], _start_of(row["caption"]), " ".join(row["flags"])]
        for row in rows[:_WORST_SHOWN]
    )
    console.print(_table(("match", "clip", "caption", "flags"), cells))
    flags = ", ".join(f"{count:,} {flag}" for flag, count in result["flagged"].items())
    console.print(
        f"Those are the worst {len(rows[:_WORST_SHOWN])} of {len(rows):,} captions. "
        f"Mean match: {result['mean_match']:.2f}. Flags: {flags or 'none'}."
    )
    console.print(f"To look through them with their frames, open {result['page']}")
    _files(result, console)


def extraction(result: Report, console: Console) -> None:
    counts = (f"{result[kind]} {kind}" for kind in ("extracted", "cached", "failed", "missing"))
    console.print(f"Features: {', '.join(counts)}.")


def imported(result: Report, console: Console) -> None:
    console.print(f"Features: {result['imported']} imported, {result['missing']} missing.")


def stored_features(rows: list[Report], console: Console) -> None:
    columns = ("set", "stream", "network", "frames", "clips")
    cells = ([*(row[name] or "-" for name in columns), decimal(row["bytes"])] for row in rows)
    console.print(_table((*columns, "size"), cells) if rows else "The feature store is empty.")


def removed(result: Report, console: Console) -> None:
    console.print(f"Removed {result['removed']}, freeing {decimal(result['bytes'])}.")


def scores(result: Report, console: Console) -> None:
    rows = (
        [name, _number(value), _interval(result["intervals"][name])]
        for name, value in result["scores"].items()
    )
    console.print(_table(("metric", "score", "95% interval"), rows))
    console.print(_statistics(result["statistics"]))
    _coverage(result, console)


def evaluation(result: Report, console: Console) -> None:
    scores(result, console)
    if result["run_id"]:
        console.print(f"MLflow run: {result['run_id']}")
    _files(result, console)


def scores_by_clip(result: Report, console: Console) -> None:
    names = [name for name in result["scores"] if name not in ("BLEU-1", "BLEU-2", "BLEU-3")]
    rows = ([r["clip"], r["caption"], *(_number(r[n]) for n in names)] for r in result["captions"])
    console.print(_table(("clip", "caption", *names), rows))
    scores(result, console)


def comparison(result: Report, console: Console) -> None:
    first, *others = result["rows"]
    for row in others:
        console.print(f"A: {first['name']}\n   {_statistics(first['statistics'])}")
        console.print(f"B: {row['name']}\n   {_statistics(row['statistics'])}")
        cells = (
            [
                *(name, _number(first["scores"][name]), _number(row["scores"][name])),
                *(_number(row["gains"][name], "+.1f"), _interval(row["gain_intervals"][name])),
                _number(row["p_values"][name], ".4f"),
            ]
            for name in first["scores"]
        )
        console.print(_table(("metric", "A", "B", "B − A", "95% interval", "p"), cells))
    _coverage(result, console)
    _files(result, console)


def training(result: Report, console: Console) -> None:
    extraction(result, console)
    if result["parameters"]:
        rate = result["captions_per_second"]
        console.print(
            f"Trained at {rate:{'.2g' if rate < 10 else ',.0f'}} captions/s, "
            f"and kept the weights of epoch {result['chosen_epoch']}."
        )
    if result["scores"]:
        scores(result, console)
    rows = ([row["caption"], row["references"][0]] for row in result["samples"])
    shown = f"the model says ({result['samples'][0]['split']} clips)"
    console.print(_table((shown, "a reference says"), rows))
    for split, prefix in (("validation", "val_"), ("test", "")):
        if fixed := result[f"{prefix}fixed_scores"]:
            models = _number(result[f"{prefix}scores"]["CIDEr"])
            console.print(
                f"CIDEr on {split}: {models}. One fixed sentence for every clip gets "
                f'{_number(fixed["CIDEr"])} ("{result["fixed_sentence"]}").'
            )
    console.print(f"Model: {result['model']}\nMLflow run: {result['run_id']}")
    if result["advice"]:
        console.print(f"\n{result['advice']}")


def study(result: Report, console: Console) -> None:
    console.print(_table(result["table"]["columns"], result["table"]["rows"]))
    console.print("Rows are ranked on validation. Test scores play no part in that.")
    for remark in result["notes"]:
        console.print(remark)
    if best := result["best"]:
        console.print(f"Best model: {best['model']}\nRegistered as: {best['model_uri']}")
        if best["advice"]:
            console.print(best["advice"])
    console.print(f"Tables and plots: {result['folder']}\nMLflow run: {result['run_id']}")


def demo(result: Report, console: Console) -> None:
    console.print("With no training, `reelcap caption vlm` says:")
    captions(result["untrained"], console)
    console.print("\nThen a small model was trained on drawn shapes and their sounds.")
    training(result, console)
    program = (
        "reelcap" if shutil.which("reelcap") else shlex.join([sys.executable, "-m", "reelcap"])
    )
    console.print(f"The clips are in {result['dataset']}.\nFor the dashboard, run: {program} ui")


def job(result: Report, console: Console) -> None:
    ending = f" ended with status {result['exit_code']}." if "exit_code" in result else ""
    console.print(f"Job {result['job_id']}{ending}" if ending else result["job_id"])


def _files(result: Report, console: Console) -> None:
    if result["files"]:
        console.print(f"Wrote {', '.join(result['files'])}")


def _start_of(caption: str) -> str:
    line = " ".join(caption.split())
    return line if len(line) <= _MOST_CHARACTERS else f"{line[:_MOST_CHARACTERS]}…"


def _times(start: float, end: float | None) -> str:
    return f"from {start:.2f} s: " if end is None else f"{start:.2f} to {end:.2f} s: "


def _number(value: float | None, form: str = ".1f") -> str:
    return "undefined" if value is None else format(value, form)


def _interval(bounds: Sequence[float] | None) -> str:
    return f"{bounds[0]:.1f} to {bounds[1]:.1f}" if bounds else ""


def _statistics(found: Report) -> str:
    novel = "" if found["novel_share"] is None else f", {found['novel_share']:.0%} novel"
    empty = f", {found['empty']} empty" if found["empty"] else ""
    return (
        f"Captions: {found['mean_length']:.1f} words long, {found['vocabulary']} words used, "
        f"{found['distinct_share']:.0%} distinct{novel}{empty}."
    )


def _coverage(result: Report, console: Console) -> None:
    console.print(f"On {result['clips']} of {result['clips_listed']} clips ({result['split']}).")
    console.print(f"References: {', '.join(result['annotations'])}")
    console.print(result["signature"])


def _video_line(row: Report, text: str, console: Console) -> None:
    # Not through rich, which would take minutes over a million lines.
    line = f"Failed: {row['error']}" if "error" in row else f"{row['video']}: {text}"
    print(line, file=console.file)
    if "warning" in row:
        note(row["warning"])


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    table = Table(*(Column(name, overflow="fold") for name in header), box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*map(str, row))
    return table
