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

Result = dict[str, Any]

_SAMPLE_CAPTIONS = 5


def inspection(result: Result, console: Console) -> None:
    kinds = ("clips", "videos", "captions")
    rows = ([split, *(result[kind][split] for kind in kinds)] for split in result["clips"])
    console.print(_table(("split", *kinds), rows))
    console.print("\n".join(result["problems"]) or "No problems found.")


def keyframes(rows: list[Result], console: Console) -> None:
    for row in rows:
        moments = zip(row.get("frames", ()), row.get("seconds", ()), strict=True)
        listed = ", ".join(f"{frame} ({seconds:.2f} s)" for frame, seconds in moments)
        _video_line(row, listed, console)


def captions(rows: list[Result], console: Console) -> None:
    for row in rows:
        _video_line(row, row.get("caption", ""), console)


def extraction(result: Result, console: Console) -> None:
    counts = (f"{result[kind]} {kind}" for kind in ("extracted", "cached", "failed", "missing"))
    console.print(f"Features: {', '.join(counts)}.")


def imported(result: Result, console: Console) -> None:
    console.print(f"Features: {result['imported']} imported, {result['missing']} missing.")


def stored_features(rows: list[Result], console: Console) -> None:
    columns = ("set", "stream", "network", "frames", "clips")
    cells = ([*(row[name] or "-" for name in columns), decimal(row["bytes"])] for row in rows)
    console.print(_table((*columns, "size"), cells) if rows else "The feature store is empty.")


def removed(result: Result, console: Console) -> None:
    console.print(f"Removed {result['removed']}, freeing {decimal(result['bytes'])}.")


def scores(result: Result, console: Console) -> None:
    console.print(_table(list(result["scores"]), [[f"{v:.1f}" for v in result["scores"].values()]]))
    console.print(f"On {result['clips']} of {result['clips_listed']} {result['split']} clips.")
    console.print(result["signature"])


def training(result: Result, console: Console) -> None:
    extraction(result, console)
    console.print(
        f"Trained at {result['captions_per_second']:,.0f} captions/s, "
        f"and kept the weights of epoch {result['chosen_epoch']}."
    )
    if result["scores"]:
        scores(result, console)
    console.print(f"Model: {result['model']}\nMLflow run: {result['run_id']}")


def demo(result: Result, console: Console) -> None:
    training(result, console)
    console.print(
        f"\nOne fixed sentence for every clip gets CIDEr {result['fixed_scores']['CIDEr']:.1f}."
    )
    samples = result["captions"][:_SAMPLE_CAPTIONS]
    rows = ([row["caption"], row["references"][0]] for row in samples)
    console.print(_table(("the model says", "a reference says"), rows))
    console.print("The model sees the frames only, so it guesses the sound.")
    program = (
        "reelcap" if shutil.which("reelcap") else shlex.join([sys.executable, "-m", "reelcap"])
    )
    console.print(f"The clips are in {result['dataset']}.\nFor the dashboard, run: {program} ui")


def _video_line(row: Result, text: str, console: Console) -> None:
    console.print(f"Failed: {row['error']}" if "error" in row else f"{row['video']}: {text}")


def _table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> Table:
    table = Table(*(Column(name, overflow="fold") for name in header), box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*map(str, row))
    return table
