"""Without a GPU, every model and extractor runs on an imitated one. See also test_gpu.py."""

import numpy as np
import pytest
import torch

from components.data.feature_set import FeatureSet, Stream
from components.model_folder.recipe import Recipe
from components.model_folder.saved_model import SavedModel
from components.models.captioning import generate_captions
from reelcap.testing import CPU
from tests.components.test_gpu import EXTRACTORS, extractor, model_and_clips, searches, trained
from tests.second_device import is_there, second_device
from tests.variants import TINY


def test_the_imitation_refuses_what_cuda_refuses():
    with second_device() as device:
        there, here = torch.ones(2).to(device), torch.ones(2)
        assert (2 * there[torch.arange(2)]).device == device != there.cpu().device
        for mistake in (lambda: there + here, lambda: here[there.long()], there.numpy):
            with pytest.raises((RuntimeError, TypeError), match="device"):
                mistake()


@pytest.mark.parametrize("name", [*(f"{method}/small" for method in TINY), "vlm/smolvlm"])
def test_a_model_trains_and_captions_wherever_it_is_loaded(name, tmp_path):
    def captions(model):
        clips = model_and_clips(name, model.device)[1]
        return [list(generate_captions(model, clips, search)) for search in searches(name)]

    with second_device() as device:
        model, _ = trained(name, device, tmp_path / "checkpoint", epochs=2, self_critical_epochs=1)
        streams = {stream: Stream() for stream in model.widths}
        recipe = Recipe(name.partition("/")[0], "set", model=model.config, decode=searches(name)[0])
        SavedModel(model, recipe, FeatureSet("set", streams, imported=True)).save(tmp_path)
        loaded = SavedModel.load(tmp_path, device).model
        assert all(map(is_there, [*model.parameters(), *loaded.parameters()]))
        found = captions(loaded)
    assert found == captions(SavedModel.load(tmp_path, CPU).model)


@pytest.mark.parametrize(("network", "kind"), EXTRACTORS)
def test_an_extractor_gives_the_cpus_features(network, kind, tiny_network, tmp_path):
    features = extractor(network, kind, tiny_network, tmp_path)
    expected = features("fp32")
    with second_device():
        np.testing.assert_allclose(features("fp32"), expected, rtol=1e-3, atol=1e-4)
