from dataclasses import replace

import pytest
import torch

from components.data.batch import Batch
from components.methods.bottleneck_fusion.config import BottleneckFusionConfig
from reelcap.testing import CLIPS, first_logits, make_clips
from tests.variants import make_variant
from workflows.config.recipes import read_recipe

WITH_SOUND, WITHOUT_SOUND = 0, 1


def sound_reaches_video(model, clip=WITH_SOUND):
    batch = CLIPS.batch([clip, 2])
    sound = batch.streams["audio"].values.requires_grad_()
    video = model.fused(batch)[0].values[0]
    [gradient] = torch.autograd.grad(
        (video * torch.randn_like(video)).sum(), sound, allow_unused=True
    )
    return gradient is not None and bool(gradient.any())


@pytest.mark.parametrize("variant", ["paper", "self", "early", "small"])
def test_sound_reaches_the_video_only_through_the_bottleneck(variant):
    model = make_variant(f"bottleneck-fusion/{variant}")
    assert sound_reaches_video(model)
    average = model.average
    model.average = lambda copies, streams: average([copies[0]] * len(copies), streams)
    assert not sound_reaches_video(model)


@pytest.mark.parametrize(("variant", "meets"), [("self-none", False), ("cross-none", True)])
def test_without_a_bottleneck_streams_meet_only_by_cross_attention(variant, meets):
    assert sound_reaches_video(make_variant(f"bottleneck-fusion/{variant}")) is meets


def test_early_layers_keep_the_streams_apart():
    # Under self-attention, what the tokens gather in the last layer comes too late for the video.
    assert not sound_reaches_video(make_variant("bottleneck-fusion/self", fusion_layer=3))


@pytest.mark.parametrize("variant", ["paper", "self", "cross-none"])
def test_missing_sound_is_masked_and_not_filled_in(variant):
    model, batch = make_variant(f"bottleneck-fusion/{variant}"), CLIPS.batch([WITHOUT_SOUND, 2])
    state = model.encode(batch).select(torch.tensor([0]))
    model.step(torch.tensor([model.tokenizer.start]), state)[0].square().sum().backward()
    assert not any(p.grad is not None and p.grad.any() for p in model.branches[1].parameters())


def test_tokens_carry_their_time():
    model, batch = make_variant("bottleneck-fusion/paper"), CLIPS.batch([0])
    audio = batch.streams["audio"]
    later = Batch(
        batch.clip_ids, batch.streams | {"audio": audio._replace(seconds=audio.seconds + 2)}
    )
    assert not torch.allclose(model.fused(batch)[1].values, model.fused(later)[1].values)


def test_it_takes_any_number_of_streams():
    clips = make_clips(widths=(("image", 4), ("motion", 3), ("objects", 2), ("audio", 5)))
    assert len(make_variant("bottleneck-fusion/paper", clips).fused(clips.batch([0, 1]))) == 4 + 1


def test_one_role_has_nothing_to_fuse_and_says_so():
    config = BottleneckFusionConfig()
    assert "model.bottlenecks" in config.remarks(["image", "image-2"])[0]
    assert config.remarks(["image", "audio"]) == []
    with pytest.raises(ValueError, match="fusion_layer is 5"):
        replace(config, fusion_layer=5)


def test_the_bottleneck_changes_no_other_initial_weights():
    none, some = (make_variant("bottleneck-fusion/paper", bottlenecks=b) for b in (0, 4))
    shared = {name: some.state_dict()[name] for name in none.state_dict()}
    torch.testing.assert_close(shared, dict(none.state_dict()), atol=0, rtol=0)


def test_each_fusion_layer_is_another_model():
    models = (make_variant("bottleneck-fusion/paper", fusion_layer=layer) for layer in (1, 2, 3))
    assert len({first_logits(model, CLIPS.batch([0])).sum().item() for model in models}) == 3


@pytest.mark.parametrize("size", ["paper", "small"])
def test_the_streams_meet_at_both_sizes_under_self_attention_too(size):
    config = read_recipe("bottleneck-fusion", size).recipe.model
    layers = {"encoder_layers": config.encoder_layers, "fusion_layer": config.fusion_layer}
    assert sound_reaches_video(make_variant("bottleneck-fusion/self", **layers))
    late = replace(config, late_attention="self", fusion_layer=config.encoder_layers)
    assert "Lower model.fusion_layer" in late.remarks(["image", "audio"])[0]
