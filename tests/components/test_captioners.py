"""Every shipped method and variant keeps the published contract."""

import subprocess
import sys
from dataclasses import replace

import pytest
import torch
from torch.nn.utils import parameters_to_vector, vector_to_parameters

from components.base.errors import InputError
from components.methods import shipped_recipes
from components.models.captioning import generate_candidates, generate_captions
from infra.ray.runtime import CODE_ROOT
from reelcap.testing import CLIPS, CaptionerContract
from tests.variants import VARIANTS, make_variant


class TestShipped(CaptionerContract):
    @pytest.fixture(autouse=True, params=VARIANTS)
    def _variant(self, request):
        self.variant = request.param

    @property
    def method(self):
        return self.variant.partition("/")[0]

    def build(self, clips=CLIPS, initial=None):
        return make_variant(self.variant, clips, initial)

    def build_with_dropout(self, clips):
        return make_variant(self.variant, clips, dropout=0.3)

    @pytest.mark.parametrize("samples", [0, 64])
    def test_its_caption_leads_several_that_are_ranked(self, samples):
        model = self.build()
        config = replace(model.greedy(), beam=3, max_words=12, samples=samples)
        found = list(generate_candidates(model, CLIPS, config, 0, 3))
        assert [own[0].caption for own in found] == list(generate_captions(model, CLIPS, config))
        for scores in ([score for _, score in own] for own in found):
            assert len(scores) <= 3 and scores == sorted(scores, reverse=True)
        # An untrained retrieval-guided has only one distinct caption for some clips.
        enough = any if self.method == "retrieval-guided" else all
        assert enough(len(own) > 1 for own in found)


def test_fine_tuning_refuses_another_shape():
    with pytest.raises(InputError, match="another shape"):
        make_variant("stacked-lstm/paper", initial=make_variant("stacked-lstm/paper", width=8))


def test_models_import_without_the_rest_of_the_stack():
    absent = ["ray", "mlflow", "av", "pydantic", "faiss", "sentence_transformers", "cv2"]
    code = f"import sys; sys.modules.update(dict.fromkeys({[*absent, 'platformdirs']}));"
    code += "import benchmarks.network, benchmarks.search, benchmarks.training;"
    code += "from components.methods.registry import find_method, shipped_recipes;"
    code += "[find_method(name).captioner() for name in shipped_recipes()]"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize("method", shipped_recipes())
def test_no_source_outside_a_methods_folder_imports_it(method):
    folder = shipped_recipes()[method].parent
    packages = ("reelcap", "workflows", "tuning", "infra", "components")
    files = [file for package in packages for file in (CODE_ROOT / package).rglob("*.py")]
    importers = [file for file in files if f"methods.{folder.name}" in file.read_text()]
    assert importers and all(file.is_relative_to(folder) for file in importers)


def test_weights_that_are_views_of_one_buffer_are_saved_and_loaded(tmp_path):
    """cuDNN lays an LSTM's weights out so."""
    model, other = (make_variant("multi-attention/small") for _ in range(2))
    for each in (model, other):
        weights = list(each.encoder.parameters())
        vector_to_parameters(torch.randn_like(parameters_to_vector(weights)), weights)
    model.save_weights(tmp_path / "weights")
    other.load_weights(tmp_path / "weights")
    assert parameters_to_vector(other.parameters()).equal(parameters_to_vector(model.parameters()))
    with pytest.raises(RuntimeError, match="Missing key"):
        make_variant("multi-attention/paper").load_weights(tmp_path / "weights")
