"""`score`, `compare` and `reelcap.Scorer`, on a published run for the MSR-VTT test set."""

import json
import tempfile
from pathlib import Path

from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

import reelcap
from benchmarks.peers.coco import read
from benchmarks.samples import Samples
from benchmarks.timing import command, print_header, print_row, process, seconds

SMALL = 100  # clips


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


def main(samples: Samples) -> None:
    [predictions] = samples.predictions.glob("msrvtt*.json")
    files = str(predictions), str(samples.annotations / "test_videodatainfo.json")
    references, captions = read(*files)
    # This also caches METEOR's tables. References are never cached.
    memory = process("reelcap", "score", *files, watch="family").peak_bytes
    print_header()
    with tempfile.TemporaryDirectory() as scratch:
        for clips, given in ((SMALL, first_clips(*files, Path(scratch))), (len(captions), files)):
            ours = seconds(command("reelcap", "score", *given), 5)
            peer = seconds(command("benchmarks.peers.coco", *given))
            print_row(f"`score`, {clips:,} clips", ours, "pycocoevalcap", peer)
            both = given[0], given[0], "--dataset", given[1]
            ours = seconds(command("reelcap", "compare", *both), 3)
            print_row(f"`compare`, 2 runs of {clips:,} clips", ours, "twice that", 2 * peer)

    scorer = reelcap.Scorer([row["caption"] for row in rows] for rows in references.values())
    texts = [rows[0]["caption"] for rows in captions.values()]
    scorer.score(texts[::-1], ["CIDEr"])
    ours = seconds(lambda: scorer.score(texts, ["CIDEr"]), 9)
    tokenised = [PTBTokenizer().tokenize(part) for part in (references, captions)]
    peer = seconds(lambda: Cider().compute_score(*tokenised))
    print_row("New predictions' CIDEr, in process", ours, "its CIDEr, already tokenised", peer)

    peer = process("benchmarks.peers.coco", *files, watch="family").peak_bytes
    print(f"\nPeak memory of `score`: {memory / 1e6:.0f} MB against {peer / 1e6:.0f} MB.")
