import dataclasses
from dataclasses import replace

import pytest

from components.base.errors import InputError
from components.methods.registry import find_method
from components.model_folder.recipe import parse_recipe
from components.models.building import build_captioner
from components.settings.reading import parse_overrides
from components.settings.trees import merge
from components.training.loop import EpochDone, Trainer
from reelcap.testing import CLIPS
from tests.variants import APART, with_corpus
from workflows.config.presets import load_feature_set, override_features
from workflows.config.recipes import read_recipe
from workflows.config.shipped import shipped


def recipe(name="multi-attention", size="paper", *overrides):
    tree = dataclasses.asdict(read_recipe(name, size).recipe)
    return parse_recipe(merge(tree, parse_overrides(overrides)), f"{name}.yaml")


@pytest.mark.parametrize("size", ["paper", "small"])
@pytest.mark.parametrize("name", sorted(shipped("recipes").keys() - set(APART)))
def test_every_recipe_builds_and_takes_a_step(name, size):
    found, clips, events = recipe(name, size), CLIPS, []
    assert found.features in shipped("feature_sets")
    if found.method == "retrieval-guided":
        clips = with_corpus(clips)
    model = build_captioner(find_method(found.method).captioner(), found.model, clips, 0)
    before = model.output.weight.clone()
    Trainer(model, clips, None, replace(found.train, max_steps=1), 0).run(None, events.append)
    [[loss]] = [event.losses for event in events if isinstance(event, EpochDone)]
    assert 0.5 < loss < 25
    assert not model.output.weight.equal(before)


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


def streams(name, *overrides):
    found = override_features(load_feature_set(name), parse_overrides(overrides)).streams
    return {name: (stream.kind, stream.network) for name, stream in found.items()}


def test_overrides_add_join_replace_and_remove_streams():
    assert streams("resnet18", "streams.image.network=[a, b]", "streams.audio.network=c") == {
        "image": ("image", "a"),
        "image-2": ("image", "b"),
        "audio": ("audio", "c"),
    }
    left = streams("semantic-guidance", "streams.image.network=vgg16", "streams.flow=null")
    assert list(left) == ["image", "motion", "descriptions"]
    assert "image-2" not in streams("semantic-guidance", "streams.image=null")


@pytest.mark.parametrize(
    ("name", "overrides", "message"),
    [
        ("siglip", ["streams.audio=null"], "no stream 'audio'"),
        ("siglip", ["streams.audio.count=3"], "has no network"),
        (
            "siglip",
            ["streams.image.prompt=hello"],
            "prompt means nothing to a stream of kind image",
        ),
        ("bottleneck-fusion", ["streams.motion=null", "augment=1"], "augment means nothing"),
    ],
)
def test_an_option_that_needs_a_missing_stream_says_so(name, overrides, message):
    with pytest.raises(InputError, match=message):
        streams(name, *overrides)
