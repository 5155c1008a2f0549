"""python -m benchmarks.score PREDICTIONS_JSON MSRVTT_JSON"""

import contextlib
import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import psutil
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

import reelcap
from benchmarks.peers.coco import read
from benchmarks.timing import print_header, print_row, process_seconds, seconds

SMALL = 100  # clips


def peak_megabytes(module: str, *arguments: str) -> float:
    """Resident memory of the process and its children together."""
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    process, peak = psutil.Popen([sys.executable, "-m", module, *arguments], **quiet), 0
    while process.poll() is None:
        with contextlib.suppress(psutil.Error):
            family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(member.memory_info().rss for member in family))
        time.sleep(0.02)
    return peak / 1e6


def first_clips(predictions: str, annotations: str, folder: Path) -> list[str]:
    rows = json.loads(Path(predictions).read_text())["predictions"][:SMALL]
    clips, whole = (
        {f"video{row['image_id']}" for row in rows},
        json.loads(Path(annotations).read_text()),
    )
    kept = {
        key: [r for r in whole[key] if r["video_id"] in clips] for key in ("videos", "sentences")
    }
    (folder / "predictions.json").write_text(json.dumps({"predictions": rows}))
    (folder / "annotations.json").write_text(json.dumps(kept))
    return [str(folder / "predictions.json"), str(folder / "annotations.json")]


def main(*files: str) -> None:
    references, captions = read(*files)
    process_seconds(
        "reelcap", "score", *files
    )  # caches METEOR's tables; references are never cached
    print_header()
    with tempfile.TemporaryDirectory() as scratch:
        for clips, given in ((len(captions), files), (SMALL, first_clips(*files, Path(scratch)))):
            ours = process_seconds("reelcap", "score", *given, repeats=5)
            peer = process_seconds("benchmarks.peers.coco", *given)
            print_row(f"`score`, {clips} clips, whole process", ours, "pycocoevalcap", peer)

    scorer = reelcap.Scorer([row["caption"] for row in rows] for rows in references.values())
    texts = [rows[0]["caption"] for rows in captions.values()]
    scorer.score(texts[::-1], ["CIDEr"])
    ours = seconds(lambda: scorer.score(texts, ["CIDEr"]), 9)
    tokenised = [PTBTokenizer().tokenize(part) for part in (references, captions)]
    peer = seconds(lambda: Cider().compute_score(*tokenised))
    print_row("New predictions' CIDEr, in process", ours, "its CIDEr, already tokenised", peer)

    ours, peer = (
        peak_megabytes("reelcap", "score", *files),
        peak_megabytes("benchmarks.peers.coco", *files),
    )
    print(f"\nPeak memory: {ours:.0f} MB against {peer:.0f} MB, a share of {ours / peer:.2f}.")


if __name__ == "__main__":
    main(*sys.argv[1:])
