"""python -m benchmarks.sweep DATASET FEATURES_FILE [KEY=VALUE...]

The `lambda` study with two seeds, which is 12 trials; then the same as 12 `reelcap train` calls.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from typing import Any

from benchmarks.timing import print_header, print_row
from infra.budget import usable_cpus
from tuning.tables import Table, markdown


def reelcap(home: str, *arguments: str) -> tuple[float, Any]:
    command, started = [sys.executable, "-m", "reelcap", *arguments, "--json"], time.perf_counter()
    environment = os.environ | {"REELCAP_HOME": home}
    done = subprocess.run(command, env=environment, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    return time.perf_counter() - started, json.loads(done.stdout)


def main(dataset: str, features: str, *overrides: str) -> None:
    shared = (dataset, "--features", "given", "--size", "small", *overrides)
    with tempfile.TemporaryDirectory() as ours, tempfile.TemporaryDirectory() as theirs:
        for home in (ours, theirs):
            reelcap(home, "import-features", dataset, features, "--features", "given")
        swept, result = reelcap(ours, "sweep", "lambda", *shared, "seed=[0, 1]")
        trials = result["trials"]
        print(markdown(Table(**result["table"])))
        print_header()
        work, at_once = f"`sweep`, {len(trials)} trials", min(usable_cpus(), len(trials))
        own = sum(trial["seconds"] for trial in trials) / at_once
        print_row(work, swept, f"their own training and scoring, {at_once} at a time", own)
        settings = ([f"{key}={value}" for key, value in t["params"].items()] for t in trials)
        calls = sum(reelcap(theirs, "train", "stacked-lstm", *shared, *own)[0] for own in settings)
        print_row(work, swept, f"{len(trials)} `reelcap train` calls", calls)


if __name__ == "__main__":
    main(*sys.argv[1:])
