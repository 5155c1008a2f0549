"""Each paper's model and its plain twin, with random weights, on random clips of the paper's shape.

Like the benchmarks that use it, it needs only `components`, PyTorch and transformers.
"""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any, NamedTuple

import numpy as np
import torch
import yaml
from torch import Tensor, nn

from benchmarks.peers import methods as plain
from benchmarks.peers.multi_attention import PlainMultiAttention
from benchmarks.peers.plain import END, START, Row
from components.data.feature_set import Features
from components.data.loaded_clips import FeatureMemory, LoadedClips, StreamTable
from components.hardware.devices import best_device
from components.methods import shipped_recipes
from components.methods.registry import find_method
from components.models.captioner import Captioner
from components.models.explanation import Match
from components.text.vocabulary import Tokenizer, Vocabulary
from components.training.config import TrainConfig

DEVICE = best_device()


class Shape(NamedTuple):
    steps: int
    widths: dict[str, int]
    words: int


SMALL = Shape(8, {"image": 768}, 3000)
PAPERS: dict[str, tuple[Any, Shape]] = {
    "multi-attention": (PlainMultiAttention, Shape(30, {"image": 4096}, 10_000)),
    "stacked-lstm": (plain.PlainStackedLSTM, Shape(28, {"image": 4032}, 10_000)),
    "bottleneck-fusion": (
        plain.PlainBottleneckFusion,
        Shape(15, {"motion": 1024, "audio": 768}, 10_000),  # a step a second
    ),
    "semantic-guidance": (plain.PlainSemanticGuidance, Shape(16, {"image": 6720}, 10_000)),
    "retrieval-guided": (plain.PlainRetrievalGuided, Shape(16, {"image": 4186}, 50_253)),
}


class Setting(NamedTuple):
    method: str
    model: Any
    train: TrainConfig
    shape: Shape


class _AnySentences:
    """Stands for the corpus: neither twin's time includes looking a draft up."""

    def __init__(self, sentences: Sequence[str]) -> None:
        self._matches = [Match(sentence, 0.5) for sentence in sentences]

    def nearest(self, queries: Sequence[str], _: Sequence[str], k: int) -> list[list[Match]]:
        return [self._matches[n * k : (n + 1) * k] for n in range(len(queries))]


def setting_of(method: str, size: str) -> Setting:
    recipe = yaml.safe_load(shipped_recipes()[method].read_text())
    model, train = (recipe[key] | recipe.get(size, {}).get(key, {}) for key in ("model", "train"))
    if method == "retrieval-guided":
        model["draft_share"] = 0  # only its joint phase, which is the costly one
    shape = SMALL if size == "small" else PAPERS[method][1]
    return Setting(method, find_method(method).config(**model), TrainConfig(**train), shape)


def vocabulary_of(shape: Shape) -> Vocabulary:
    vocabulary: Any = Vocabulary().extended(map(str, range(shape.words)), 1)
    vocabulary.model_settings = {"n_layer": 12}  # the rest of GPT-2's are transformers' defaults
    return vocabulary


def own_model(setting: Setting) -> Captioner:
    method, config, _, shape = setting
    model = find_method(method).captioner()(config, shape.widths, vocabulary_of(shape))
    if method == "retrieval-guided":
        model.assets = _AnySentences([*chain(*random_clips(40, shape).references)])
    return model.to(DEVICE)


def plain_model(setting: Setting) -> nn.Module:
    method, config, _, shape = setting
    return PAPERS[method][0](config, [*shape.widths.values()], len(vocabulary_of(shape))).to(DEVICE)


def random_clips(count: int, shape: Shape) -> LoadedClips:
    """Twenty captions each, with about MSR-VTT's lengths (mean 9.3, deviation 4.2)."""
    random = np.random.default_rng(0)
    lengths = random.gamma(4.9, 1.9, (count, 20)).round().clip(3, 30).astype(int)
    captions = [
        [" ".join(map(str, random.integers(shape.words, size=n))) for n in own] for own in lengths
    ]
    arrays = {
        name: random.standard_normal((count, shape.steps, width), np.float32)
        for name, width in shape.widths.items()
    }
    streams = {
        n: StreamTable.from_features([*map(Features, own)], FeatureMemory(DEVICE))
        for n, own in arrays.items()
    }
    return LoadedClips([str(number) for number in range(count)], streams, captions)


def plain_data(
    clips: LoadedClips, words: Tokenizer, scaled: Callable[[Any], Any] = dict
) -> tuple[list[Tensor], list[Row]]:
    """The clips as the plain loop takes them."""
    streams = scaled(clips.batch(range(len(clips))).streams)
    rows = [
        (clip, torch.tensor([START, *words.encode(caption), END]))
        for clip, captions in enumerate(clips.references)
        for caption in captions
    ]
    return [stream.values for stream in streams.values()], rows
