"""The plain twins must be the models that they stand for, or their ratios mean nothing."""

import pytest
import torch

from benchmarks.synthetic import PAPERS, own_model, plain_model, setting_of
from components.data.loaded_clips import LoadedClips


@pytest.mark.parametrize("method", PAPERS)
def test_a_plain_twin_has_as_many_weights(method, monkeypatch):
    monkeypatch.setattr("benchmarks.synthetic.DEVICE", torch.device("meta"))
    monkeypatch.setattr("benchmarks.synthetic.random_clips", lambda *_: LoadedClips([], {}))
    with torch.device("meta"):
        twins = [make(setting_of(method, "paper")) for make in (own_model, plain_model)]
    ours, theirs = (sum(weights.numel() for weights in twin.parameters()) for twin in twins)
    assert 0.97 < theirs / ours < 1.005  # lighter is to its advantage
