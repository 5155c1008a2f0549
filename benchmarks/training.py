"""Captions a second of each method, beside a plain loop. Each has a step to warm up."""

import importlib.util
import itertools
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from benchmarks.peers.plain import CAPTIONS_PER_STEP, PlainLoop
from benchmarks.synthetic import (
    DEVICE,
    PAPERS,
    Setting,
    own_model,
    plain_data,
    plain_model,
    random_clips,
    setting_of,
    vocabulary_of,
)
from benchmarks.timing import new_home, print_header, print_rates, seconds
from components.hardware.devices import gains_from_int8
from components.training.engine import Engine, EngineFactory
from components.training.loop import Trainer
from components.training.precision import training_precision

ON_GPU = DEVICE.type == "cuda"
# The plain loop's steps, by method and size. reelcap takes three times as many.
STEPS = {(method, "paper"): 6 if method[:2] in ("st", "bo") else 2 for method in PAPERS}
STEPS["multi-attention", "small"] = 60
_GPU_STEPS, _GPU_BATCH, _CLIPS = 30, 512, 320


def own_rates(send: Callable[[Any], None], engine: EngineFactory = Engine) -> None:
    def trained(setting: Setting, steps: int, **changes: Any) -> tuple[int, str, float]:
        config = replace(setting.train, max_steps=steps, **changes)
        model, clips = own_model(setting), random_clips(_CLIPS, setting.shape)
        rate = Trainer(model, clips, None, config, 0, engine).run().captions_per_second
        return config.batch_captions, training_precision(model, config), rate

    for (method, size), steps in STEPS.items():
        trained(setting := setting_of(method, size), 1, batch_captions=CAPTIONS_PER_STEP)
        variants: list[dict[str, Any]] = [{}]
        if ON_GPU:
            variants = [{"batch_captions": own} for own in (CAPTIONS_PER_STEP, _GPU_BATCH)]
        elif size == "small" and gains_from_int8(DEVICE):
            variants.append({"precision": "int8"})
        own_steps = 3 * (_GPU_STEPS if ON_GPU else steps)
        for changes in variants:
            send((method, size, *trained(setting, own_steps, **changes)))


def on_worker(send: Callable[[Any], None]) -> None:
    from infra.deepspeed_engine import DeepSpeedEngine

    own_rates(send, DeepSpeedEngine)


def plain_rate(method: str, size: str) -> float:
    setting, random = setting_of(method, size), np.random.default_rng(0)
    streams, rows = plain_data(random_clips(_CLIPS, setting.shape), vocabulary_of(setting.shape))
    loop = PlainLoop(plain_model(setting), streams, setting.train)

    def run(steps: int) -> None:
        chosen = random.choice(len(rows), (steps, CAPTIONS_PER_STEP))
        rates = itertools.repeat(setting.train.learning_rate)
        loop.run(([rows[row] for row in step] for step in chosen), rates)

    run(1)
    steps = _GPU_STEPS if ON_GPU else STEPS[method, size]
    return CAPTIONS_PER_STEP * steps / seconds(lambda: run(steps))


def main(_: object) -> None:
    results: list[Any] = []
    if all(map(importlib.util.find_spec, ("ray", "deepspeed"))):  # as `reelcap train` does it
        from infra.ray.train import run_on_workers

        with new_home():
            run_on_workers(on_worker, 1, results.append)
    else:
        own_rates(results.append)
    print_header()
    for (method, size), same in itertools.groupby(results, lambda row: row[:2]):
        theirs = plain_rate(method, size)
        for _, _, batch, precision, ours in same:
            work = f"`{method}`, {size} size, {batch} a step, {precision}"
            print_rates(work, ours, "the plain loop", theirs)
