"""`inspect` on published annotations, and on tables of a million rows whose videos are absent."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import pandas as pd

from benchmarks.samples import Samples
from benchmarks.timing import new_home, print_cells, process

ROWS = 1_000_000


def million_rows(folder: Path) -> Iterator[tuple[str, Path]]:
    numbers = pd.Series(range(ROWS))
    captions = "a person shows how to fold shirt number " + numbers.astype(str) + " on a table"

    def table(rows_per_video: int) -> pd.DataFrame:
        videos = "clips/v" + (numbers // rows_per_video).astype(str) + ".mp4"
        return pd.DataFrame({"video_id": videos, "caption": captions})

    split = (numbers // 20 % 10).map({0: "test", 1: "val"}).fillna("train")
    starts = numbers % 10 * 4.25
    for name, rows in {
        "20 captions a video, with splits": table(20).assign(split=split),
        "a video a row, without splits": table(1),
        "10 segments a video": table(10).assign(start=starts, end=starts + 4),
    }.items():
        rows.to_csv(path := folder / "captions.csv", index=False)
        yield f"CSV, {name}", path
    (rows := table(1)).to_json(path := folder / "captions.jsonl", orient="records", lines=True)
    yield "JSON Lines, a video a row", path
    rows.to_parquet(path := folder / "captions.parquet")
    yield "Parquet, a video a row", path


def compare(name: str, path: Path) -> None:
    ours, theirs = (
        min(process(*command, path, watch="self") for _ in range(2))
        for command in (("reelcap", "inspect"), ("benchmarks.peers.count",))
    )
    times = f"{theirs.seconds:.2f} s", f"{theirs.seconds / ours.seconds:.2f}×"
    print_cells(name, f"{ours.seconds:.2f} s", f"{ours.peak_bytes / 1e9:.2f} GB", *times)


def main(samples: Samples) -> None:
    peer = "Only counting, with pandas"
    print_cells("Annotations", "`inspect`", "Its peak memory", peer, "Ratio", header=True)
    with new_home(), tempfile.TemporaryDirectory() as folder:
        for path in (samples.msrvtt / "videodatainfo.json", *samples.annotations.glob("train*")):
            compare(f"MSR-VTT's JSON, {path.stat().st_size / 1e6:.0f} MB", path)
        for name, path in million_rows(Path(folder)):
            compare(f"A million rows: {name}", path)
