import numpy as np
import pytest

from components.data.feature_set import Features, FeatureSet, Stream
from components.data.loaded_clips import FeatureMemory, LoadedClips, StreamTable
from components.decoding.config import DecodeConfig
from components.methods.neighbours.config import NeighboursConfig
from components.methods.neighbours.model import BorrowedCaption
from components.model_folder.recipe import Recipe
from components.model_folder.saved_model import SavedModel
from components.models.building import build_captioner
from reelcap.testing import CPU

DOGS = [("a dog runs fast", "an animal"), ("a dog runs",), ("grass", "one dog runs")]
RAIN = [("rain falls on a roof", "wet"), ("rain falls on it",), ("rain falls on a street",)]


def clips_near(axes, references=()):
    noise = np.random.default_rng(len(axes)).normal(0, 0.1, (len(axes), 1, 4))
    features = [Features(values) for values in (np.eye(4)[axes, None] + noise).astype(np.float32)]
    table = StreamTable.from_features(features, FeatureMemory(CPU))
    return LoadedClips([str(n) for n in range(len(axes))], {"image": table}, references)


@pytest.mark.parametrize("decode", [DecodeConfig(), DecodeConfig(5), DecodeConfig(samples=8)])
def test_it_says_what_the_nearest_clips_agree_on_however_it_is_decoded(decode, tmp_path):
    config, training = NeighboursConfig(nearest=3), clips_near([0] * 3 + [1] * 3, DOGS + RAIN)
    model = build_captioner(BorrowedCaption, config, training, 0)
    recipe = Recipe("neighbours", "set", model=config, decode=decode)
    SavedModel(model, recipe, FeatureSet("set", {"image": Stream()}, imported=True)).save(tmp_path)
    rain, dog = SavedModel.load(tmp_path, CPU).captions(clips_near([1, 0]))
    assert dog == "a dog runs" and rain in ("rain falls on a roof", "rain falls on a street")
