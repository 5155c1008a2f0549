from dataclasses import replace

import pytest

from components.errors import InputError
from components.models.building import build_captioner
from components.models.methods import METHODS
from components.recipe import parse_recipe
from components.training.loop import EpochDone, Trainer
from components.validation import merge, parse_overrides
from tests.helpers import make_clips
from workflows.presets import load_feature_set, read_recipe, shipped


def recipe(name="multi-attention", size="paper", *overrides):
    path, tree = read_recipe(name, size)
    return parse_recipe(merge(tree, parse_overrides(overrides)), path.name)


@pytest.mark.parametrize("size", ["paper", "small"])
@pytest.mark.parametrize("name", shipped("recipes"))
def test_every_recipe_builds_and_takes_a_step(name, size):
    found, clips, events = recipe(name, size), make_clips(), []
    assert found.features in shipped("feature_sets")
    model = build_captioner(METHODS[found.method], found.model, clips, 0)
    Trainer(model, clips, None, replace(found.train, max_steps=1), 0).run(None, events.append)
    [[loss]] = [event.losses for event in events if isinstance(event, EpochDone)]
    assert 2 < loss < 5


@pytest.mark.parametrize("name", shipped("feature_sets"))
def test_every_feature_set_is_valid(name):
    assert load_feature_set(name).takes_video


def test_overrides_are_typed():
    found = recipe("multi-attention", "small", "train.learning_rate=1e-4", "model.variant=base")
    assert (found.train.learning_rate, found.model.variant) == (1e-4, "base")


@pytest.mark.parametrize(
    ("override", "message"),
    [
        ("train.epoch=3", "Did you mean 'train.epochs'"),
        ("dropout=0.1", "Did you mean 'model.dropout'"),
        ("model.dropout=2", "model.dropout is 2.*less than 1"),
        ("train.epochs=many", "train.epochs is 'many'"),
        ("train.learning_rate=.nan", "finite"),
        ("model.variant=deep", "'stacked' or 'multi-layer'"),
        ("train=3", "group of settings"),
        ("method=multi-atention", "Did you mean 'multi-attention'"),
        ("epochs", "Write key=value"),
    ],
)
def test_a_wrong_override_says_what_is_right(override, message):
    with pytest.raises(InputError, match=message):
        recipe("multi-attention", "paper", override)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("method: multi-attention\ntrain:\n\tepochs: 3\n", r"mine.yaml, line 3"),
        ("method: multi-attention\nseed: 1\nseed: 2\n", r"mine.yaml, line 3: .*twice"),
    ],
)
def test_a_broken_recipe_file_names_the_line(tmp_path, text, message):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(InputError, match=message):
        recipe(str(tmp_path / "mine.yaml"))
