"""The flagship beside SmolVLM-256M, prompted on each test clip's middle keyframe."""

import time
from collections.abc import Callable, Sequence

import torch

import reelcap
from benchmarks.samples import Samples
from benchmarks.timing import new_home, print_cells, reelcap_json
from components.data.clips import Clip
from components.data.feature_set import Stream
from components.data.frame_rule import FrameRule
from components.datasets.loading import load_dataset
from components.extractors.descriptions import Describer, preprocess_for_describing
from components.extractors.weights import network_folder, pinned_stream
from components.hardware.devices import best_device
from components.keyframes.picking import PickedFrames

NETWORK = "HuggingFaceTB/SmolVLM-256M-Instruct"
PROMPTS = (
    "Describe this image in one short sentence.",
    "What is happening in this video frame? Answer in one sentence of under ten words.",
)
PROMPT_CLIPS, TIMED_CLIPS = 12, 16
METRICS = ("BLEU-4", "METEOR", "ROUGE-L", "CIDEr")


def prompted(prompt: str) -> Callable[[Clip], str]:
    stream = pinned_stream(Stream(NETWORK, kind="descriptions", prompt=prompt))
    describer = Describer(stream, network_folder(stream), best_device())

    @torch.inference_mode()
    def describe(clip: Clip) -> str:
        picked = PickedFrames(clip.video, FrameRule())
        moments = picked.selection.moments
        [picture] = picked.pictures([moments[len(moments) // 2].frame])
        [text] = describer.describe(preprocess_for_describing(picture)[None])
        return text.partition(". ")[0]  # its first sentence

    return describe


def scores_of(captions: Sequence[str], clips: Sequence[Clip]) -> dict[str, float]:
    return reelcap.Scorer(clip.captions for clip in clips).score(captions)


def print_row(name: str, scores: dict[str, float], seconds: float) -> None:
    print_cells(name, *(f"{scores[metric]:.1f}" for metric in METRICS), f"{seconds:.1f} s")


def main(samples: Samples) -> None:
    with new_home():
        trained = reelcap_json("train", "flagship", *samples.imported())
        compare(trained["model"], trained["scores"], samples)


def compare(model: str, scores: dict[str, float], samples: Samples) -> None:
    dataset = load_dataset(samples.msrvtt)
    trial, clips = dataset.split("val")[:PROMPT_CLIPS], dataset.split("test")
    ciders = {p: scores_of(list(map(prompted(p), trial)), trial)["CIDEr"] for p in PROMPTS}
    print(f"Prompts, by CIDEr on {len(trial)} validation clips: {ciders}\n")
    print_cells("Captioner", *METRICS, "A clip", header=True)

    describe, started = prompted(max(ciders, key=ciders.__getitem__)), time.perf_counter()
    captions = list(map(describe, clips))
    print_row(
        "SmolVLM-256M", scores_of(captions, clips), (time.perf_counter() - started) / len(clips)
    )

    loaded, videos = reelcap.load(model), [clip.video for clip in clips[: 1 + TIMED_CLIPS]]
    loaded.caption(videos[0])  # which loads its networks
    started = time.perf_counter()
    loaded.caption(videos[1:])
    seconds = (time.perf_counter() - started) / len(videos[1:])
    print_row("reelcap", scores, seconds)
