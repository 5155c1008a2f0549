"""Small videos, clips and models for the tests."""

import json
import os
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import av
import numpy as np
import pytest
import torch
from skimage import transform

from components.datasets.loading import load_dataset
from components.methods.multi_attention.config import MultiAttentionConfig
from components.methods.multi_attention.model import MultiAttention
from components.models.building import build_captioner
from components.models.captioner import Phase
from infra.stores.feature_store import read_entries
from reelcap.testing import SENTENCES, make_clips
from workflows.config.presets import load_feature_set
from workflows.features.extraction import ensure_features

TINY_RECIPE = (
    "model.encoder_width=16",
    "model.attention_width=16",
    "model.word_width=16",
    "train.epochs=2",
    "train.engine=torch",
)

DATA = Path(os.environ.get("REELCAP_TEST_DATA", ""))
needs_data = pytest.mark.skipif(
    "REELCAP_TEST_DATA" not in os.environ, reason="REELCAP_TEST_DATA names no real datasets"
)


def scene(seed, height=96, width=128):
    """A smooth random picture, (height, width, 3)."""
    coarse = np.random.default_rng(seed).uniform(0, 255, (6, 8, 3))
    return transform.resize(coarse, (height, width), order=1).astype(np.uint8)


def many_captions(clips=7, **options):
    """Clips with 1 to 4 captions each."""
    return make_clips([(SENTENCES * 2)[n % 6 : n % 6 + 1 + n % 4] for n in range(clips)], **options)


class WithSpare(MultiAttention):
    """Only its first phase uses the spare weights."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.spare = torch.nn.Parameter(torch.ones(3))

    def phases(self, epochs):
        return [Phase(1, lambda b: self.loss(b) + self.spare.sum()), Phase(epochs, self.loss)]


def make_model(clips, initial=None, kind=MultiAttention, **changes):
    config = MultiAttentionConfig(encoder_width=16, attention_width=8, word_width=10, dropout=0.0)
    return build_captioner(kind, replace(config, **changes), clips, 0, initial)


def save_resnet(folder, side):
    """A real timm architecture with random weights, for pictures of that size."""
    import timm
    from timm.models._hub import save_for_hf

    torch.manual_seed(0)
    network = timm.create_model("resnet10t", pretrained_cfg_overlay={"input_size": (3, side, side)})
    save_for_hf(network, folder, safe_serialization=True)
    return folder


def command(*arguments):
    return [sys.executable, "-m", "reelcap", *map(str, arguments)]


def reelcap(*arguments, status=0, **options):
    done = subprocess.run(command(*arguments), capture_output=True, text=True, **options)
    assert done.returncode == status, done.stderr
    return done


def reelcap_json(*arguments, **options):
    return json.loads(reelcap(*arguments, "--json", **options).stdout)


def write_with_sound(
    path, seconds, codec="aac", rate=16_000, layout="mono", loudness=0.3, starts_at=0.0
):
    """A still picture with a tone of 440 Hz, in any audio codec."""
    tone = loudness * np.sin(2 * np.pi * 440 * np.arange(round(seconds * rate)) / rate)
    with av.open(str(path), "w") as container:
        video = container.add_stream("mpeg4", 25, width=128, height=96)
        audio = container.add_stream(codec, rate, layout=layout)
        channels = np.tile(tone.astype(np.float32), (audio.codec_context.layout.nb_channels, 1))
        samples = av.AudioFrame.from_ndarray(channels, "fltp", layout)
        samples.sample_rate, samples.pts = rate, round(starts_at * rate)
        pictures = [av.VideoFrame.from_ndarray(scene(0), "rgb24") for _ in range(5)]
        for stream, frames in ((video, pictures), (audio, [samples])):
            container.mux([packet for frame in (*frames, None) for packet in stream.encode(frame)])
    return path


def compiled_latex(table, folder):
    """Returns the PDF of a document that holds the table."""
    lines = (
        r"\documentclass{article}\usepackage{booktabs}\begin{document}",
        table,
        r"\end{document}",
    )
    (folder / "paper.tex").write_text("\n".join(lines))
    arguments = ["pdflatex", "-halt-on-error", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(arguments, cwd=folder, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    return (folder / "paper.pdf").read_bytes()


def stored_values(source, set_name):
    dataset = load_dataset(source)
    splits = ensure_features(dataset, dataset.clips, load_feature_set(set_name)).splits.values()
    by_id = {c.id: e for s in splits for c, e in zip(s.clips, s.entries["image"], strict=True)}
    entries = [by_id[clip.id] for clip in dataset.clips if clip.id in by_id]
    return [found.values for _, found in sorted(read_entries(entries), key=lambda row: row[0])]
