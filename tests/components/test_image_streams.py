import pytest
import timm
import torch
import transformers
from PIL import Image
from safetensors.torch import load_file, save_file

from components.base.errors import InputError
from components.data.feature_set import Stream
from components.extractors.image import load_embed, load_preprocess
from components.extractors.weights import pinned_stream
from reelcap.testing import CPU
from tests.helpers import scene
from tests.networks import SIZES, SQUARE, VISION


def ours(folder, picture):
    with torch.inference_mode():
        return load_embed(folder, CPU)(load_preprocess(folder)(picture)[None])


def test_timm_networks_get_their_own_preprocessing(tiny_network):
    network = timm.create_model(f"local-dir:{tiny_network}", pretrained=True, num_classes=0).eval()
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(network))
    expected = network(transform(Image.fromarray(scene(0)))[None])
    torch.testing.assert_close(ours(tiny_network, scene(0)), expected)


def test_a_two_tower_network_gives_its_image_embedding(tmp_path):
    config = transformers.SiglipConfig(text_config=SIZES, vision_config=VISION)
    network = transformers.SiglipModel(config).eval()
    processor = transformers.SiglipImageProcessor(**SQUARE)
    for part in (network, processor):
        part.save_pretrained(tmp_path)
    inputs = processor(Image.fromarray(scene(0)), return_tensors="pt")
    expected = network.get_image_features(**inputs).pooler_output
    torch.testing.assert_close(ours(tmp_path, scene(0)), expected)


@pytest.fixture
def classifier(tmp_path):
    network = transformers.ViTForImageClassification(transformers.ViTConfig(**VISION)).eval()
    network.save_pretrained(tmp_path)
    transformers.ViTImageProcessor(**SQUARE).save_pretrained(tmp_path)
    return network


def test_a_classifier_gives_its_class_token_and_no_random_pooler(classifier, tmp_path):
    image = load_preprocess(tmp_path)(scene(0))[None]
    expected = classifier.vit(image).last_hidden_state[:, 0]
    torch.testing.assert_close(ours(tmp_path, scene(0)), expected)


@pytest.mark.usefixtures("classifier")
def test_missing_weights_are_never_filled_in_at_random(tmp_path):
    weights = load_file(tmp_path / "model.safetensors")
    del weights["vit.layernorm.weight"]
    save_file({name: w.clone() for name, w in weights.items()}, tmp_path / "model.safetensors")
    with pytest.raises(InputError, match="no weights for layernorm"):
        load_embed(tmp_path, CPU)


@pytest.mark.usefixtures("classifier")
def test_a_changed_network_folder_is_noticed(tmp_path):
    before = pinned_stream(Stream(str(tmp_path)))
    transformers.ViTImageProcessor(**SQUARE, do_normalize=False).save_pretrained(tmp_path)
    assert pinned_stream(Stream(str(tmp_path))).revision != before.revision
    with pytest.raises(InputError, match="has changed"):
        pinned_stream(before)


def test_a_timm_name_is_pinned_to_a_commit():
    stream = pinned_stream(Stream("resnet18"))
    assert stream.network == "timm/resnet18.a1_in1k"
    assert len(stream.revision) == 40
    with pytest.raises(InputError, match="no timm network"):
        pinned_stream(Stream("resnet19"))
