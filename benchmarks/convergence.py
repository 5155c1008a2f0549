"""How soon `train` reaches the validation CIDEr that the plain loop ends with.

Both train the small multi-attention recipe on the same features. reelcap's time includes
its validation after every epoch.
"""

import time

import numpy as np
import torch

from benchmarks.peers.multi_attention import PlainMultiAttention
from benchmarks.peers.plain import CAPTIONS_PER_STEP, PlainLoop
from benchmarks.samples import Samples
from benchmarks.synthetic import plain_data
from benchmarks.timing import new_home, print_header, print_row, seconds
from components.data.loaded_clips import FeatureMemory, LoadedClips
from components.datasets.loading import load_dataset
from components.hardware.devices import best_device
from components.methods.multi_attention.model import MultiAttention
from components.metrics.scorer import Scorer
from components.model_folder.recipe import Recipe
from components.models.building import build_captioner
from components.training.loop import EpochDone, Trainer
from workflows.config.recipes import read_recipe
from workflows.config.resolving import resolve_recipe
from workflows.training.preparation import prepare_dataset


def plain_run(
    recipe: Recipe, training: LoadedClips, validation: LoadedClips
) -> tuple[float, float]:
    """Its seconds, and its final CIDEr."""
    ours = build_captioner(MultiAttention, recipe.model, training, recipe.seed).to(best_device())
    words, config, random = ours.tokenizer, recipe.train, np.random.default_rng(recipe.seed)
    streams, rows = plain_data(training, words, ours.standardise)
    model = PlainMultiAttention(recipe.model, [*training.widths.values()], len(words))
    steps = [
        [rows[row] for row in step]
        for _ in range(config.epochs)
        for step in np.array_split(
            random.permutation(len(rows)), -(-len(rows) // CAPTIONS_PER_STEP)
        )
    ]
    rates = [config.learning_rate_at(step, len(steps)) for step in range(len(steps))]
    loop = PlainLoop(model.to(best_device()), streams, config)
    took = seconds(lambda: loop.run(steps, rates))
    with torch.inference_mode():
        [frames], _ = plain_data(validation, words, ours.standardise)
        captions = list(map(words.decode, model.eval().greedy(frames, recipe.decode.max_words)))
    return took, Scorer(validation.references).score(captions, ["CIDEr"])["CIDEr"]


def own_curve(
    recipe: Recipe, training: LoadedClips, validation: LoadedClips
) -> list[tuple[float, float]]:
    """After each epoch: the seconds so far, and the CIDEr."""
    model = build_captioner(MultiAttention, recipe.model, training, recipe.seed).to(best_device())
    trainer, curve = Trainer(model, training, validation, recipe.train, recipe.seed), []

    started = time.perf_counter()

    def record(event: object) -> None:
        if isinstance(event, EpochDone):
            curve.append((time.perf_counter() - started, event.validation["CIDEr"]))

    trainer.run(report=record)
    return curve


def main(samples: Samples) -> None:
    with new_home():
        *_, set_name = samples.imported()
        recipe, features = resolve_recipe(
            read_recipe("multi-attention", "small"), set_name, {}, None
        )
        splits = prepare_dataset(load_dataset(samples.msrvtt), features).splits
        clips = [splits[split].load(FeatureMemory(best_device())) for split in ("train", "val")]
    (theirs, goal), curve = plain_run(recipe, *clips), own_curve(recipe, *clips)
    print_header()
    if reached := [took for took, cider in curve if cider >= goal]:
        print_row(f"Training to validation CIDEr {goal:.1f}", reached[0], "the plain loop", theirs)
    print_row(f"All {len(curve)} epochs", curve[-1][0], "the plain loop", theirs)
    by_epoch = ", ".join(f"{cider:.1f}" for _, cider in curve)
    print(f"\nThe plain loop ends at {goal:.1f}. reelcap, by epoch: {by_epoch}.")
