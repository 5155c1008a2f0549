"""`caption vlm` beside transformers and llama.cpp, on the same model, frames and length."""

import json
import shutil
from collections.abc import Iterator, Sequence

import torch

import reelcap
from benchmarks.samples import Samples
from benchmarks.timing import new_home, print_cells, process, seconds
from components.data.clips import Clip
from components.datasets.loading import load_dataset
from components.hardware.devices import gains_from_bf16
from components.methods.vlm.config import VlmConfig
from components.prompting.styles import STYLES, TOKENS_PER_WORD

CLIPS, FEW = 50, 1
STYLE = STYLES["short"]
CPU_DTYPE = "bfloat16" if gains_from_bf16(torch.device("cpu")) else "float32"


def peers(samples: Samples) -> Iterator[tuple[str, tuple[object, ...]]]:
    yield f"transformers, {CPU_DTYPE}, batches of 8", ("vlm", VlmConfig().folder, CPU_DTYPE)
    model, tower = (samples.gguf / name for name in ("model.gguf", "mmproj.gguf"))
    if shutil.which("llama-server") and model.exists():
        yield "llama.cpp, 8 requests at once", ("llama_cpp", model, tower)


def compare(clips: Sequence[Clip], samples: Samples) -> None:
    videos = [str(clip.video) for clip in clips]
    scorer = reelcap.Scorer(clip.captions for clip in clips)

    def cider(captions: list[str]) -> str:
        return f"{scorer.score(captions)['CIDEr']:.1f}" if len(clips) > FEW else ""

    with new_home():
        ours = process("reelcap", "caption", "vlm", *videos, "--json", watch="self")
    (model := reelcap.load("vlm")).caption(videos[0])
    loaded = seconds(lambda: model.caption(videos))
    captions = [row["caption"] for row in json.loads(ours.output)]
    own = f"{ours.seconds:.1f} s", "", f"{loaded:.1f} s", "", f"{ours.peak_bytes / 1e9:.1f} GB"
    print_cells(len(clips), "reelcap", *own, cider(captions))
    for name, (module, *named) in peers(samples):
        asked = STYLE.prompt, STYLE.max_words * TOKENS_PER_WORD, *videos
        theirs = process(f"benchmarks.peers.{module}", *named, *asked, watch="family")
        found = json.loads(theirs.output)
        print_cells(
            *(len(clips), name),
            *(f"{theirs.seconds:.1f} s", f"{theirs.seconds / ours.seconds:.2f}×"),
            *(f"{found['seconds']:.1f} s", f"{found['seconds'] / loaded:.2f}×"),
            *(f"{theirs.peak_bytes / 1e9:.1f} GB", cider(found["captions"])),
        )


def main(samples: Samples) -> None:
    clips = load_dataset(samples.msrvtt).split("val")
    times = "Whole command", "Ratio", "Once loaded", "Ratio"
    print_cells("Clips", "Captioner", *times, "Peak memory", "CIDEr", header=True)
    for count in (FEW, CLIPS):
        compare(clips[:count], samples)
