"""`vlm` on a GPU, from decoded frames on. Random weights never stop, so all write 12 tokens."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np
import yaml
from PIL import Image

from benchmarks.peers import vlm as plain
from benchmarks.random_vlm import WORDS, save_random_vlm
from benchmarks.synthetic import DEVICE, Shape, random_clips
from benchmarks.timing import Work, print_header, print_rates, seconds
from components.data.feature_set import Stream
from components.data.loaded_clips import FeatureMemory, LoadedClips, StreamTable
from components.extractors.running import NetworkRunner, precision_for
from components.extractors.visual_tokens import VisionTower, token_features
from components.methods import shipped_recipes
from components.methods.vlm.config import STREAM, VlmConfig
from components.methods.vlm.model import VisionLanguage
from components.models.building import build_captioner
from components.models.captioning import generate_captions
from components.prompting.config import PromptedDecode
from components.prompting.styles import TOKENS_PER_WORD
from components.training.config import TrainConfig
from components.training.loop import Trainer

CLIPS, TUNED_CLIPS, PLAIN_CLIPS = 1000, 120, 96
GREEDY = PromptedDecode(max_words=6)
PEER = "transformers, bf16, batches of 8"


def rate(count: int, work: Work) -> float:
    work()
    return count / seconds(work)


def compare(folder: Path) -> None:
    frames = np.random.default_rng(0).integers(0, 256, (CLIPS, 1, 512, 512, 3), np.uint8)
    pictures = [Image.fromarray(frame) for [frame] in frames[:PLAIN_CLIPS]]
    references = random_clips(CLIPS, Shape(1, {}, WORDS)).references
    precision = precision_for(Stream(str(folder)), DEVICE)
    tower = NetworkRunner(VisionTower(folder, DEVICE), DEVICE, precision)

    def seen(count: int) -> LoadedClips:
        tokens = [token_features(own.numpy(), [0]) for own in tower(list(frames[:count]))]
        table = StreamTable.from_features(tokens, FeatureMemory(DEVICE))
        return LoadedClips(list(map(str, range(count))), {STREAM: table}, references[:count])

    config = VlmConfig(network=str(folder), neighbours=0).pinned()
    untrained = build_captioner(VisionLanguage, replace(config, rank=0), seen(1), 0).to(DEVICE)
    peer, prompt = plain.load(str(folder), "bfloat16"), config.request.rule.prompt
    most = GREEDY.max_words * TOKENS_PER_WORD
    theirs = rate(PLAIN_CLIPS, lambda: plain.captions(*peer, prompt, most, pictures))
    ours = rate(CLIPS, lambda: list(generate_captions(untrained, seen(CLIPS), GREEDY)))
    print_rates(f"Clips captioned, in {precision}", ours, PEER, theirs)

    recipe = TrainConfig(**yaml.safe_load(shipped_recipes()["vlm"].read_text())["train"], epochs=1)
    model = build_captioner(VisionLanguage, config, seen(1), 0).to(DEVICE)
    examples = [(picture, own[0]) for picture, own in zip(pictures, references, strict=False)]
    theirs = plain.tuning_rate(str(folder), "bfloat16", config, examples)
    captions = sum(map(len, references[:TUNED_CLIPS]))
    ours = rate(captions, lambda: Trainer(model, seen(TUNED_CLIPS), None, recipe, 0).run())
    print_rates("Captions learned, 20 a clip", ours, f"{PEER}, with peft", theirs)


def main(_: object) -> None:
    if DEVICE.type != "cuda":
        raise SystemExit("This needs a GPU. On a CPU, run `vlm` and `vlm_tuning`.")
    print_header()
    with tempfile.TemporaryDirectory() as folder:
        save_random_vlm(Path(folder))
        compare(Path(folder))
