"""What tuning `vlm` gains and costs, from raw clips and with its default settings."""

import csv
import json
import random
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from benchmarks.peers.vlm import BATCH, tuning_rate
from benchmarks.samples import Samples
from benchmarks.timing import new_home, print_cells, print_header, print_rates, process
from benchmarks.vlm import CPU_DTYPE
from components.data.clips import Clip
from components.datasets.loading import load_dataset
from components.methods.vlm.config import VlmConfig

METRICS = ("BLEU-4", "METEOR", "ROUGE-L", "CIDEr")
FEW_CLIPS, DRAWS, STYLED_CLIPS, PLAIN_STEPS = 50, 3, 40, 4
OPENING = "SHOT LOG: "


def timed(*arguments: object) -> tuple[Any, float]:
    finished = process("reelcap", *arguments, "--json")
    return json.loads(finished.output), finished.seconds


def drawn(clips: Sequence[Clip], count: int, seed: int) -> list[tuple[str, str]]:
    """Returns so many videos, each with one of its captions."""
    chance = random.Random(seed)
    return [(str(clip.video), chance.choice(clip.captions)) for clip in chance.sample(clips, count)]


def tuned_on(examples: Iterable[tuple[str, str]], folder: Path) -> tuple[str, float]:
    with (table := folder / "examples.csv").open("w", newline="") as file:
        rows = [(video, caption, "train") for video, caption in examples]
        csv.writer(file).writerows([("video", "caption", "split"), *rows])
    trained, took = timed("train", "vlm", table)
    return trained["model"], took


def print_scores(name: str, report: Any, took: float) -> None:
    print_cells(name, *(f"{report['scores'][metric]:.1f}" for metric in METRICS), f"{took:.0f} s")


def follows_the_house_style(caption: str) -> bool:
    return caption.startswith(OPENING) and caption.isupper() and caption.endswith(".")


def main(samples: Samples) -> None:
    dataset = load_dataset(samples.msrvtt)
    training, test = dataset.split("train"), [clip.video for clip in dataset.split("test")]
    print_cells("Tuned on", *METRICS, "Whole command", header=True)
    with new_home():
        trained, whole = timed("train", "vlm", samples.msrvtt)
        print_scores(f"{len(training)} clips, scoring included", trained, whole)
    with new_home() as home:  # in which only the test clips' tokens are ever found again
        print_scores("Nothing", *timed("evaluate", "vlm", samples.msrvtt))
        order = random.Random(0).sample(training, len(training))
        for draw in range(DRAWS):
            examples = drawn(order[draw :: DRAWS + 1], FEW_CLIPS, draw)
            model, took = tuned_on(examples, home)
            scored, _ = timed("evaluate", model, samples.msrvtt)
            print_scores(f"{FEW_CLIPS} clips, one caption each, draw {draw + 1}", scored, took)
        examples = drawn(order[DRAWS :: DRAWS + 1], STYLED_CLIPS, DRAWS)
        model, _ = tuned_on([(v, f"{OPENING}{c.upper().rstrip('.')}.") for v, c in examples], home)
        rows, _ = timed("caption", model, *test[:STYLED_CLIPS])
        following = sum(follows_the_house_style(row["caption"]) for row in rows)
        print(f"\nTuned on a house style, {following} of {len(rows)} captions follow it.\n")
    config, examples = VlmConfig(), drawn(training, BATCH * (1 + PLAIN_STEPS), 0)
    ours = sum(len(clip.captions) for clip in training) / whole
    theirs = tuning_rate(str(config.folder), CPU_DTYPE, config, examples)
    print_header()
    print_rates("Captions learned, whole command", ours, f"peft, {CPU_DTYPE}", theirs)
