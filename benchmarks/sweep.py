"""The `lambda` study for one epoch; then its trials as `reelcap train` calls."""

import json

from benchmarks.samples import Samples
from benchmarks.timing import new_home, print_header, print_row, process
from infra.ray.budget import usable_cpus

_SHORT = "--size", "small", "train.epochs=1"


def main(samples: Samples) -> None:
    with new_home():
        swept, output, _ = process(
            "reelcap", "sweep", "lambda", *samples.imported(), *_SHORT, "--json"
        )
    trials = json.loads(output)["trials"]
    print_header()
    work, at_once = f"`sweep`, {len(trials)} trials", min(usable_cpus(), len(trials))
    own = sum(trial["seconds"] for trial in trials) / at_once
    print_row(work, swept, f"their own training and scoring, {at_once} at a time", own)
    with new_home():
        train = "reelcap", "train", "stacked-lstm", *samples.imported(), *_SHORT
        settings = ([f"{key}={value}" for key, value in t["params"].items()] for t in trials)
        calls = sum(process(*train, *own).seconds for own in settings)
    print_row(work, swept, f"{len(trials)} `reelcap train` calls", calls)
