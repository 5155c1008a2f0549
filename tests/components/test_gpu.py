"""On a GPU, every model and extractor gives what it gives on a CPU. Skipped without one."""

import copy
import pickle
from dataclasses import replace

import numpy as np
import pytest
import torch

from components.data.feature_set import FeatureSet, Stream
from components.data.loaded_clips import FeatureMemory
from components.extractors import stages
from components.hardware.devices import best_device
from components.media.encode import write_video
from components.methods.registry import find_method
from components.model_folder.recipe import Recipe
from components.model_folder.saved_model import SavedModel
from components.models.captioning import generate_captions
from components.prompting import local
from components.prompting.config import PromptedDecode
from components.prompting.styles import Request
from components.training.loop import EpochDone, Trainer
from reelcap.testing import CLIPS, CPU, QUICK, STREAMS, make_clips
from tests import networks
from tests.components.test_streams import run
from tests.helpers import scene, write_with_sound
from tests.variants import VARIANTS, make_variant, with_corpus
from tests.vlms import FAMILIES, folder_of, make_vlm, pictures_of, token_clips

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="there is no GPU")
every_model = pytest.mark.parametrize("name", [*VARIANTS, *(f"vlm/{name}" for name in FAMILIES)])


@pytest.fixture(autouse=True)
def _exact_products():
    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        yield


def model_and_clips(name, device):
    method, _, variant = name.partition("/")
    if method == "vlm":
        clips = token_clips(variant, (2,) * 4, device=device)
        return make_vlm(variant, clips, tuned=True).to(device), clips
    clips = make_clips(widths=STREAMS, memory=FeatureMemory(device), timed=True)
    model = make_variant(name, clips).to(device)
    return model, with_corpus(clips) if method == "retrieval-guided" else clips


def trained(name, device, checkpoint=None, **changes):
    """Returns the model, and the loss of each step."""
    (model, clips), seen = model_and_clips(name, device), []
    result = Trainer(model, clips, clips, replace(QUICK, **changes), 0).run(checkpoint, seen.append)
    return result.model, [loss for e in seen if isinstance(e, EpochDone) for loss in e.losses]


def searches(name):
    greedy = find_method(name.partition("/")[0]).decode(max_words=5)
    greedy = replace(greedy, precision="fp32") if name.startswith("vlm") else greedy
    return greedy, replace(greedy, beam=3), replace(greedy, samples=8)


@every_model
def test_training_has_the_cpus_losses(name):
    _, expected = trained(name, CPU)
    # This method draws which sentences it retrieves, and each device draws differently.
    closeness = 0.1 if name.startswith("retrieval") else 1e-3
    assert trained(name, best_device())[1] == pytest.approx(expected, rel=closeness)
    assert trained(name, best_device(), precision="auto")[1] == pytest.approx(expected, rel=0.1)


@every_model
def test_training_resumes_and_learns_from_its_own_draws(name, tmp_path):
    options = {"checkpoint": tmp_path / "checkpoint", "self_critical_epochs": 1}
    _, whole = trained(name, best_device(), **options)
    _, last_epoch = trained(name, best_device(), **options)
    assert 0 < len(last_epoch) < len(whole)
    assert last_epoch == pytest.approx(whole[-len(last_epoch) :], abs=1e-3)


@every_model
def test_a_model_from_a_gpu_captions_alike_wherever_it_is_loaded(name, tmp_path):
    model, _ = trained(name, best_device(), epochs=8, learning_rate=0.003)
    method, streams = name.partition("/")[0], {stream: Stream() for stream in model.widths}
    recipe = Recipe(method, "set", model=model.config, decode=searches(name)[0])
    SavedModel(model, recipe, FeatureSet("set", streams, imported=True)).save(tmp_path)

    def captions(twin):
        clips = model_and_clips(name, twin.device)[1]
        return [list(generate_captions(twin, clips, search)) for search in searches(name)]

    loaded = [SavedModel.load(tmp_path, device).model for device in (CPU, best_device())]
    expected = captions(model)
    for twin in (*loaded, copy.deepcopy(model), pickle.loads(pickle.dumps(model))):
        assert captions(twin) == expected


@pytest.mark.parametrize("name", VARIANTS)
def test_a_caption_is_explained(name):
    model, clips = model_and_clips(name, best_device())
    tokens, config = model.tokenizer.encode("a dog runs"), model.greedy()
    with torch.inference_mode():
        found = model.eval().explain(clips.batch([2]), tokens, config)
        expected = model.cpu().explain(CLIPS.batch([2]), tokens, config)
    assert found.attention.keys() == expected.attention.keys()
    for stream, attention in found.attention.items():
        assert torch.allclose(
            attention.weights.cpu(), expected.attention[stream].weights, atol=1e-3
        )


EXTRACTORS = [
    ("timm", "image"),
    ("timm", "flow"),
    ("xclip", "motion"),
    ("whisper", "audio"),
    ("ast", "audio"),
    ("detr", "objects"),
    ("image_captioner", "descriptions"),
    *((family, "tokens") for family in FAMILIES),
]


def extractor(network, kind, tiny_network, tmp_path):
    """Returns a function that gives one video's features at a precision."""
    if kind == "audio":
        write_with_sound(video := tmp_path / "a.mkv", 3, "flac")
    else:
        write_video(video := tmp_path / "a.mp4", [np.roll(scene(0), n, 1) for n in range(16)], 4)
    folder = tiny_network if network == "timm" else getattr(networks, network)()

    def features(precision):
        [found] = run([video], own=Stream(str(folder), kind=kind, precision=precision))
        return found["own"].values.astype(np.float64)

    return features


@pytest.mark.parametrize(("network", "kind"), EXTRACTORS)
def test_features_agree_with_the_cpus(network, kind, tiny_network, tmp_path, monkeypatch):
    features = extractor(network, kind, tiny_network, tmp_path)
    exact, usual = features("fp32"), features(None)
    monkeypatch.setattr(stages, "best_device", lambda: CPU)
    expected = features("fp32")
    assert np.linalg.norm(exact - expected) < 0.005 * np.linalg.norm(expected)
    assert usual.shape == expected.shape
    if kind != "descriptions":  # where random weights leave near ties between words
        assert np.linalg.norm(usual - expected) < 0.1 * np.linalg.norm(expected)


@pytest.mark.parametrize("family", FAMILIES)
def test_the_general_path_captions_as_on_a_cpu(family, monkeypatch):
    def captions(**changes):
        model = local.LocalModel(
            folder_of(family), Request(), PromptedDecode(max_words=4, **changes), 0
        )
        return list(model([pictures_of(family, clip, 2) for clip in range(3)]))

    exact = captions(precision="fp32")
    assert len(captions()) == len(captions(samples=4)) == len(exact)
    monkeypatch.setattr(local, "best_device", lambda: CPU)
    assert captions(precision="fp32") == exact
