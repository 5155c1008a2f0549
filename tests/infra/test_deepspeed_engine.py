"""Real DeepSpeed on two Ray Train workers, against one worker and the plain engine."""

import shutil
from dataclasses import replace
from functools import partial

import pytest

from components.base.errors import InputError
from components.training.engine import Engine
from components.training.loop import EpochDone, Trainer
from infra.ray.train import run_on_workers
from reelcap.testing import QUICK, STREAMS
from tests import networks
from tests.helpers import WithSpare, make_model, many_captions
from tests.variants import VARIANTS, make_variant
from tests.vlms import make_vlm, token_clips

CONFIG = replace(QUICK, epochs=4, learning_rate=0.01, clip_norm=0.3)
CASES = {
    "zero-0": CONFIG,
    "zero-1": replace(CONFIG, zero_stage=1),
    "zero-2": replace(CONFIG, zero_stage=2),
    # At times, only one worker's clips are all equally long.
    "zero-2, few clips": replace(CONFIG, zero_stage=2, batch_captions=6),
    "sgd": replace(CONFIG, optimizer="sgd", learning_rate=1.0, clip_norm=0),  # shows any scaling
    "adadelta": replace(CONFIG, optimizer="adadelta", learning_rate=1.0, zero_stage=1),
    "idle-worker": replace(CONFIG, batch_captions=2),
}
VLM_CASES = {
    f"vlm zero-{stage}": replace(
        CONFIG, zero_stage=stage, accumulate=2, batch_captions=4, validates=stage == 3
    )
    for stage in range(4)
}
CASES |= VLM_CASES | {"accumulated": replace(CONFIG, accumulate=2)}
PHASED = "retrieval-guided/small"


class StopError(Exception):
    pass


def losses(config, engine=Engine, checkpoint=None, stop_in=None, variant=None):
    clips, seen = many_captions(widths=STREAMS, timed=True), []
    model = make_variant(variant, clips) if variant else make_model(clips)
    if config in VLM_CASES.values():
        clips, model = token_clips(), make_vlm()

    def report(event):
        if isinstance(event, EpochDone):
            if event.epoch == stop_in:
                raise StopError
            seen.extend(event.losses)

    Trainer(model, clips, None if variant else clips, config, 0, engine).run(checkpoint, report)
    return seen


def spare_weights(stage=0, engine=Engine, epochs=2):
    clips = many_captions()
    config = replace(CONFIG, epochs=epochs, weight_decay=0.5, zero_stage=stage)
    trainer = Trainer(make_model(clips, kind=WithSpare), clips, None, config, 0, engine)
    return trainer.run().model.spare.tolist()


def train_every_case(folder, saved_networks, send):
    import deepspeed
    import torch

    from infra.deepspeed_engine import DeepSpeedEngine

    networks.FOLDERS.update(saved_networks)
    found, two = {}, torch.distributed.get_world_size() == 2
    for name, config in CASES.items():
        found[name] = losses(config, DeepSpeedEngine, folder / name)
        found[f"resumed {name}"] = losses(config, DeepSpeedEngine, folder / f"plain {name}")
    for variant in VARIANTS:
        found[variant] = (
            losses(replace(CONFIG, epochs=8), DeepSpeedEngine, variant=variant) if two else None
        )
        found[f"sharded {variant}"] = [
            losses(replace(CONFIG, epochs=2, zero_stage=stage), DeepSpeedEngine, variant=variant)
            for stage in ((0, 2) if two and variant.endswith(("paper", "small")) else ())
        ]
    found["phases"] = losses(CASES["zero-1"], DeepSpeedEngine, variant=PHASED)
    found["spare"] = [spare_weights(stage, DeepSpeedEngine) for stage in (0, 1)]
    found["compiled"] = deepspeed.comm.comm.cdb.shm_comm_op is not None
    if torch.distributed.get_rank() == 0:
        send(found)


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    """By worker count: the losses of every case, and the folder of their checkpoints."""
    plain, results = tmp_path_factory.mktemp("plain"), {}
    for name, config in CASES.items():
        with pytest.raises(StopError):
            losses(config, checkpoint=plain / f"plain {name}", stop_in=3)
    networks.gpt2()
    networks.sentence_encoder()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("REELCAP_HOME", str(tmp_path_factory.mktemp("home")))
        for workers in (1, 2):
            folder, sent = shutil.copytree(plain, tmp_path_factory.mktemp("run") / "files"), []
            run_on_workers(
                partial(train_every_case, folder, networks.FOLDERS), workers, sent.append
            )
            results[workers] = sent[0], folder
    return results


@pytest.mark.parametrize("case", CASES)
def test_two_workers_give_the_same_loss_as_one(runs, case):
    one, two = runs[1][0][case], runs[2][0][case]
    assert two == pytest.approx(one, rel=1e-4)
    assert one == pytest.approx(losses(CASES[case]), rel=1e-4)


@pytest.mark.parametrize("workers", [1, 2])
@pytest.mark.parametrize("case", CASES)
def test_checkpoints_move_between_engines_and_worker_counts(runs, case, workers):
    found, folder = runs[workers]
    whole = losses(CASES[case])
    assert found[f"resumed {case}"] == pytest.approx(whole[len(whole) // 2 :], rel=1e-4)
    last_epoch = losses(CASES[case], checkpoint=folder / case)
    assert last_epoch == pytest.approx(whole[-len(whole) // 4 :], rel=1e-4)


@pytest.mark.parametrize("variant", VARIANTS)
def test_every_variant_trains_on_two_workers(runs, variant):
    found = runs[2][0][variant]
    assert sum(found[-3:]) < 0.9 * sum(found[:3])


@pytest.mark.parametrize("variant", [v for v in VARIANTS if v.endswith(("paper", "small"))])
def test_sharding_the_gradients_changes_no_methods_losses(runs, variant):
    whole, sharded = runs[2][0][f"sharded {variant}"]
    assert sharded == pytest.approx(whole, rel=1e-3)


def test_weights_that_a_phase_leaves_unused_are_treated_alike_by_both_engines(runs):
    assert runs[1][0]["phases"] == pytest.approx(losses(CONFIG, variant=PHASED), rel=1e-3)
    assert runs[2][0]["phases"][-1] < 0.9 * runs[2][0]["phases"][0]


@pytest.mark.parametrize("workers", [1, 2])
def test_idle_weights_are_not_decayed(runs, workers):
    assert runs[workers][0]["spare"] == [pytest.approx(spare_weights(epochs=1), rel=1e-4)] * 2


def test_deepspeed_compiles_nothing(runs):
    assert runs[2][0]["compiled"] is False


def test_bad_input_on_a_worker_keeps_its_message():
    def refuse(_send):
        raise InputError("a plain message")

    with pytest.raises(InputError, match=r"^a plain message$"):
        run_on_workers(refuse, 1, print)
