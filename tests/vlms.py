"""Tiny vision-language models, with clips of real visual tokens."""

import functools
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from components.data.loaded_clips import FeatureMemory, LoadedClips, StreamTable
from components.extractors.visual_tokens import VisionTower, load_square_preprocess, token_features
from components.methods.vlm.config import VlmConfig
from components.methods.vlm.model import VisionLanguage
from components.models.building import build_captioner
from reelcap.testing import CPU
from tests import networks
from tests.helpers import scene

FAMILIES = ("smolvlm", "qwen2_vl", "qwen3_vl", "llava")
CAPTIONS = (
    ("A dog runs.", "A dog runs fast!", "Rex, the dog."),
    ("ZOË SLEEPS. Two sentences, as written.",),
    ("一只猫在睡觉。", "a <image> and an <end> are text"),
    ("rain falls",),
)


def folder_of(family):
    return Path(getattr(networks, family)())


@functools.cache
def frames_of(family, clip, count):
    preprocess = load_square_preprocess(folder_of(family))
    return np.stack([preprocess(scene(10 * clip + frame)).numpy() for frame in range(count)])


def pictures_of(family, clip, count):
    return list(map(Image.fromarray, frames_of(family, clip, count)))


@functools.cache
def token_clips(family="smolvlm", counts=(1, 2, 1, 3), captions=CAPTIONS, device=CPU):
    tower, features = VisionTower(folder_of(family), CPU), []
    for clip, count in enumerate(counts):
        with torch.no_grad():
            tokens = tower(torch.from_numpy(frames_of(family, clip, count)))
        features.append(token_features(tokens.numpy(), list(range(count))))
    table = StreamTable.from_features(features, FeatureMemory(device))
    return LoadedClips([f"clip{n}" for n in range(len(counts))], {"tokens": table}, captions)


def make_vlm(family="smolvlm", clips=None, tuned=False, **changes):
    config = VlmConfig(network=str(folder_of(family)), **{"rank": 4, "neighbours": 0} | changes)
    model = build_captioner(VisionLanguage, config.pinned(), clips or token_clips(family), 0)
    for name, weights in model.named_parameters():
        if tuned and "lora_B" in name:  # which would start at zero, and so show nothing
            torch.nn.init.normal_(weights, std=0.02)
    return model
