import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from components.base.errors import InputError
from components.data import loaded_clips as clips_module
from components.data.loaded_clips import FeatureMemory
from components.methods.multi_attention.model import MultiAttention
from components.models.captioner import Phase
from components.training.batches import CaptionBatches
from components.training.checkpoint import load_checkpoint
from components.training.loop import EpochDone, Trainer
from components.training.selection import clearly_better
from components.training.validation import Validation
from reelcap.testing import CPU, QUICK, make_clips, whole_batch
from tests.helpers import WithSpare, make_model, many_captions

CLIPS = many_captions()


def run(config=QUICK, checkpoint=None, stop_in=None, validation=CLIPS, **model):
    epochs = []

    def report(event):
        if isinstance(event, EpochDone):
            if event.epoch == stop_in:
                raise KeyboardInterrupt
            epochs.append(event)

    trainer = Trainer(make_model(CLIPS, **model), CLIPS, validation, config, seed=0)
    return trainer.run(checkpoint, report), epochs


@given(st.integers(1, 20), st.integers(1, 6), st.integers(0, 99))
def test_an_epoch_shows_each_caption_once_with_its_own_clip(size, per_clip, seed):
    tokenizer, shown = make_model(CLIPS).tokenizer, []
    config = replace(QUICK, batch_captions=size, captions_per_clip=per_clip)
    batches = CaptionBatches(CLIPS, tokenizer, config, config.admits)
    for groups in batches.epoch([seed]):
        batch = batches.batch(groups, CPU)
        assert len(set(batch.clip_ids)) == len(batch.clip_ids)
        for tokens, length, row in zip(*batch.captions, strict=True):
            shown.append((batch.clip_ids[row], tokenizer.decode(tokens[1:length].tolist())))
    listed = [(id_, c) for id_, own in zip(CLIPS.ids, CLIPS.references, strict=True) for c in own]
    assert sorted(shown) == sorted(listed)


@pytest.mark.parametrize("optimizer", ["adam", "adadelta", "sgd"])
def test_a_resumed_run_equals_an_uninterrupted_one(tmp_path, optimizer):
    config = replace(QUICK, epochs=4, optimizer=optimizer, schedule="cosine")
    whole, epochs = run(config, dropout=0.3)
    with pytest.raises(KeyboardInterrupt):
        run(config, tmp_path / "checkpoint", stop_in=3, dropout=0.3)
    resumed, later = run(config, tmp_path / "checkpoint", dropout=0.3)
    assert later == epochs[2:]
    torch.testing.assert_close(resumed.model.state_dict(), whole.model.state_dict())


def test_max_steps_stops_inside_an_epoch():
    _, epochs = run(replace(QUICK, max_steps=4))
    assert [len(epoch.losses) for epoch in epochs] == [3, 1]


def test_phases_run_in_turn():
    class TwoPhases(MultiAttention):
        def phases(self, epochs):
            return [Phase(epochs, self.loss), Phase(2, lambda batch: 0 * self.loss(batch))]

    _, epochs = run(kind=TwoPhases)
    assert [any(epoch.losses) for epoch in epochs] == [True, True, True, False, False]


@pytest.mark.parametrize("optimizer", ["adam", "adadelta", "sgd"])
def test_idle_weights_stay_put_and_a_phase_has_its_own_average(optimizer, tmp_path):
    config = replace(QUICK, optimizer=optimizer, weight_decay=0.5, average_share=1)
    trainer = Trainer(make_model(CLIPS, kind=WithSpare), CLIPS, None, config, 0)
    trained = trainer.run(first_phase=tmp_path / "first").model
    position, groups = load_checkpoint(tmp_path / "first")
    assert position.epochs == 1 and (groups["average"]["spare"] > groups["model"]["spare"]).all()
    assert torch.equal(trained.spare, groups["model"]["spare"])


def test_a_summed_loss_makes_sgds_step_as_many_times_longer_as_there_are_tokens():
    def step(sums_loss):
        config = replace(QUICK, optimizer="sgd", sums_loss=sums_loss, epochs=1, batch_captions=99)
        moved = run(config, validation=None)[0].model.output.bias
        return moved - make_model(CLIPS).output.bias.detach()

    tokens = whole_batch(make_model(CLIPS), CLIPS).captions.lengths.sum()
    torch.testing.assert_close(step(True), tokens * step(False))


def test_a_long_caption_is_cut_and_still_ends():
    tokenizer, config = make_model(CLIPS).tokenizer, replace(QUICK, cut_words=2, batch_captions=99)
    batches = CaptionBatches(CLIPS, tokenizer, config, config.admits)
    tokens = batches.batch(*batches.epoch([0]), CPU).captions.tokens
    assert tokens.shape == (sum(map(len, CLIPS.references)), 4)
    assert (tokens[:, -1] == tokenizer.end).all()


def test_a_diverging_run_says_what_to_change():
    with pytest.raises(InputError, match=r"Lower train\.learning_rate"):
        run(replace(QUICK, optimizer="sgd", learning_rate=1e38, clip_norm=0), validation=None)


@pytest.mark.parametrize(("lead", "chosen"), [(5, 3), (60, 1)])
def test_an_earlier_epoch_is_kept_only_if_clearly_better(monkeypatch, lead, chosen):
    noise = np.random.default_rng(0).normal(0, 40, (3, 60))
    scores = iter((noise - noise.mean(1, keepdims=True) + [[100 + lead], [100], [100]]).tolist())
    seen = []

    def validate(self, model):
        seen.append(model.output.weight.clone())
        return {}, next(scores)

    monkeypatch.setattr(Validation, "run", validate)
    trained, _ = run()
    assert trained.chosen_epoch == chosen
    assert torch.equal(trained.model.output.weight, seen[chosen - 1])


def test_a_handful_of_clips_never_overrules_the_last_epoch():
    assert not clearly_better([90, 91, 92], [1, 2, 3])


def test_features_that_do_not_fit_are_streamed_from_disk(tmp_path, monkeypatch):
    held = make_clips()
    monkeypatch.setattr(clips_module, "_SHARE_OF_FREE_MEMORY", 1e-15)
    mapped = make_clips(memory=FeatureMemory(CPU, tmp_path))
    assert not mapped.streams["image"].values.untyped_storage().resizable()
    torch.testing.assert_close(mapped.batch([4, 0, 2]).streams, held.batch([4, 0, 2]).streams)
    assert list(tmp_path.iterdir()) == []


def test_models_training_and_search_need_only_pytorch():
    code = (
        "import sys; sys.modules.update(dict.fromkeys(['ray', 'mlflow', 'deepspeed', 'av', "
        "'pydantic'])); import components.methods.registry, components.models.building, "
        "components.training.loop, components.extractors.image"
    )
    done = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
