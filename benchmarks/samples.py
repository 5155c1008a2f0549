"""Where the benchmarks find their data."""

import csv
from collections.abc import Sequence
from pathlib import Path

from benchmarks.timing import reelcap_json

SIGLIP = "google/siglip-base-patch16-224"


class Samples:
    def __init__(self, root: Path) -> None:
        self.msvd, self.msrvtt = root / "msvd-sample", root / "msrvtt-mini"
        self.msrvtt_features = root / "msrvtt-mini-siglip.npz"
        self.with_sound, self.annotations = root / "with-sound", root / "msrvtt-annotations"
        self.predictions, self.gguf = root / "predictions", root / "gguf"

    def imported(self) -> tuple[object, ...]:
        """Stores MSR-VTT's features in the home. Returns the arguments that train on them."""
        named = "--features", "given"
        reelcap_json(
            "import-features", self.msrvtt, self.msrvtt_features, *named, "--network", SIGLIP
        )
        return self.msrvtt, *named


def as_dataset(videos: Sequence[Path], folder: Path) -> Path:
    table = folder / f"{len(videos)}-clips.csv"
    with table.open("w", newline="") as file:
        csv.writer(file).writerows([("video", "caption"), *((video, "x") for video in videos)])
    return table
