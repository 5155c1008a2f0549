"""python -m benchmarks [NAME...] [--data FOLDER]"""

import argparse
import importlib
import os
import platform
import re
import subprocess
import sys
from pathlib import Path

from benchmarks.samples import Samples

# These need no data, and no library beyond PyTorch, transformers and numba.
SELF_CONTAINED = ("network", "training", "search")
USUAL = (
    *("keyframes", "extract", "streams", "precision", *SELF_CONTAINED, "convergence"),
    *("commands", "tables", "score", "corpus", "sweep", "matching", "archive"),
)
ON_REQUEST = ("scale", "vlm", "vlm_tuning", "vlm_gpu")


def hardware() -> str:
    import torch

    details = Path("/proc/cpuinfo")
    named = details.exists() and re.search(r"model name\s*: (.*)", details.read_text())
    gpu = torch.cuda.get_device_name() if torch.cuda.is_available() else "no GPU"
    return (
        f"{torch.get_num_threads()} cores of {named[1] if named else platform.machine()}, "
        f"{torch.backends.cpu.get_cpu_capability()}, "
        f"{'with' if torch.cpu.get_capabilities().get('avx512_bf16') else 'no'} bf16, {gpu}"
    )


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks")
    parser.add_argument("names", nargs="*", help=f"Some of: {', '.join(USUAL + ON_REQUEST)}.")
    parser.add_argument("--data", type=Path, default=os.environ.get("REELCAP_TEST_DATA"))
    parser.add_argument("--here", action="store_true", help=argparse.SUPPRESS)
    given = parser.parse_args()
    names = given.names or USUAL
    if unknown := set(names).difference(USUAL + ON_REQUEST):
        parser.error(f"there is no benchmark {unknown.pop()}.")
    if set(names) - {*SELF_CONTAINED, "scale", "vlm_gpu"} and not (
        given.data and given.data.is_dir()
    ):
        parser.error("give --data, a folder that is laid out as docs/benchmarks.md says.")
    if given.here:
        samples = given.data and Samples(given.data.absolute())
        importlib.import_module(f"benchmarks.{names[0]}").main(samples)
        return
    print(f"Hardware: {hardware()}", flush=True)
    failed = []
    for name in names:  # each in a new process, so that none leaves Ray or memory to the next
        print(f"\n## {name}\n", flush=True)
        data = ["--data", str(given.data)] if given.data else []
        if subprocess.call([sys.executable, "-m", "benchmarks", name, "--here", *data]):
            failed.append(name)
    if failed:
        raise SystemExit(f"Failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
