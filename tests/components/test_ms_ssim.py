import os
import subprocess
import sys

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from pytorch_msssim import ms_ssim

from components.keyframes.ms_ssim import HEIGHT, WIDTH, Reference
from components.media.decode import decode_frames
from tests.helpers import DATA, needs_data, scene


def similarity(first, second):
    return Reference(first).similarity(second)


def expected(first, second):
    pair = (torch.tensor(luma, dtype=torch.float64)[None, None] for luma in (first, second))
    return ms_ssim(*pair, data_range=255).item()


@given(
    seed=st.integers(0, 999),
    likeness=st.floats(0.3, 1),
    noise=st.floats(0, 60),
    gain=st.floats(0.02, 1.5),
    lift=st.integers(-60, 230),
)
def test_equals_pytorch_msssim(seed, likeness, noise, gain, lift):
    first, other = (scene(seed + n, HEIGHT, WIDTH)[..., 0] for n in (0, 1))
    grain = np.random.default_rng(seed).normal(0, noise, first.shape)
    second = likeness * first + (1 - likeness) * other + grain
    first, second = (np.clip(gain * x + lift, 0, 255).astype(np.uint8) for x in (first, second))
    assert similarity(first, second) == pytest.approx(expected(first, second), abs=1e-4)


@pytest.mark.parametrize("levels", [(0, 0), (0, 255), (255, 255), (10, 12)])
def test_flat_frames(levels):
    first, second = (np.full((HEIGHT, WIDTH), level, np.uint8) for level in levels)
    assert similarity(first, second) == pytest.approx(expected(first, second), abs=1e-4)


@given(st.integers(0, 999), st.floats(0.3, 1), st.integers(0, HEIGHT), st.floats(-0.2, 0.2))
def test_stopping_early_never_changes_the_answer(seed, likeness, inverted_from, margin):
    first, other = (scene(seed + n, HEIGHT, WIDTH)[..., 0] // 2 + 60 for n in (0, 1))
    grain = np.random.default_rng(seed).integers(-50, 50, first.shape)
    signs = np.where(np.arange(HEIGHT) < inverted_from, 1, -1)[:, None]
    second = (likeness * first + (1 - likeness) * other + signs * grain).astype(np.uint8)
    reference = Reference((first + grain).astype(np.uint8))
    score = reference.similarity(second)
    threshold = max(0.0, score + margin)
    assert reference.resembles(second, threshold) == (score >= threshold)


def test_an_inverted_frame_scores_zero():
    luma = scene(0, HEIGHT, WIDTH)[..., 0]
    assert similarity(luma, 255 - luma) == 0


def test_a_reused_reference_forgets_its_earlier_frame():
    first, second, third = (scene(n, HEIGHT, WIDTH)[..., 0] // 2 + 60 for n in range(3))
    reused = Reference(first)
    reused.similarity(third)
    reused.become(second)
    assert reused.similarity(third) == Reference(second).similarity(third)


def test_another_size_is_refused():
    with pytest.raises(ValueError, match="shape"):
        Reference(np.zeros((10, 10), np.uint8))


@needs_data
def test_equals_pytorch_msssim_on_real_frames():
    for video in sorted((DATA / "msvd-sample" / "videos").iterdir())[::3]:
        first, *rest = [f.luma(WIDTH, HEIGHT) for f in decode_frames(video) if f.index % 25 == 0]
        scores = [similarity(first, luma) for luma in rest]
        assert scores == pytest.approx([expected(first, luma) for luma in rest], abs=1e-4)


def test_a_kernel_is_compiled_once():
    code = "import numpy; from components.keyframes.ms_ssim import *;"
    code += "frame = numpy.zeros((HEIGHT, WIDTH), 'uint8'); Reference(frame).similarity(frame)"
    subprocess.run([sys.executable, "-c", code], check=True)  # fills the cache
    telling = os.environ | {"NUMBA_DEBUG_CACHE": "1"}
    log = subprocess.check_output([sys.executable, "-c", code], env=telling, text=True)
    assert "data loaded" in log and "data saved" not in log
