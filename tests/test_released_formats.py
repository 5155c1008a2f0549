"""What earlier releases stored, kept under `released/` exactly as they wrote it."""

import shutil
from pathlib import Path

import pytest

from components.extractors.feature_set import FeatureSet, Stream
from components.saved_model import SavedModel
from components.training.clips import ClipSet, Room, StreamTable
from infra.feature_catalog import FeatureCatalog
from infra.feature_store import read_entries
from tests.helpers import CPU
from tests.variants import first_logits
from workflows.sweep_plan import _material_key

FIRST = Path(__file__).parent / "released" / "0.1.0"


@pytest.mark.parametrize("timed", [False, True])
def test_a_first_model_gives_the_same_output_on_a_first_store(home, timed):
    shutil.copytree(FIRST / "features", home / "features")
    catalog, saved, tables = FeatureCatalog(), SavedModel.load(FIRST / "model", CPU), {}
    assert catalog.imported_sets() == {"published": saved.features}
    for name in saved.features.streams:
        entries = list(catalog.stream(saved.features, name).index().values())
        clips = [features for _, features in read_entries(entries)]
        if timed:  # as raw video gives them
            clips = [c._replace(seconds=[n**2.0 for n in range(len(c.values))]) for c in clips]
        tables[name] = StreamTable.of(clips, Room(CPU))
    clips = ClipSet(list("abcd"), tables)
    expected = ["a dog runs", "a cat sleeps on the floor", "two people dance", "rain falls"]
    assert list(saved.captions(clips)) == expected
    logits = first_logits(saved.model, clips.batch(range(4)))[:, 4].tolist()
    assert logits == pytest.approx([11.35627, 12.23131, 4.45993, -3.00994], abs=1e-4)


def test_extracted_image_streams_keep_their_place_in_the_store():
    features = FeatureSet("any", {"image": Stream("timm/resnet18.a1_in1k", "abc")})
    assert features.key("image") == "c9f81995742d4622"


def test_a_sweep_finds_its_features_under_the_same_key():
    features = FeatureSet("any", {"image": Stream("timm/resnet18.a1_in1k", "abc")})
    assert _material_key(features, None) == "a49f922f4a9273cb"
