"""Damaged state and hostile files end in one message, and soon."""

import os
import resource
import shutil
import signal
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import torch

from components.base.errors import InputError
from components.datasets.loading import load_dataset
from components.media.discover import videos_under
from components.training.checkpoint import Position, load_checkpoint, save_checkpoint
from infra.stores.feature_catalog import FeatureCatalog
from tests.helpers import TINY_RECIPE, reelcap, stored_values
from workflows.commands.caption import caption
from workflows.commands.evaluate import evaluate
from workflows.commands.import_features import import_features
from workflows.commands.train import train

BOMB = ", ".join(f"&a{n + 1} [{', '.join([f'*a{n}'] * 9)}]" for n in range(9))


@pytest.fixture
def two_sets(shapes, tmp_path):
    random = np.random.default_rng(0)
    np.savez(tmp_path / "f.npz", **{f"clip{n:03}": random.random((2, 4)) for n in range(12)})
    for name in ("mine", "other"):
        import_features(shapes, tmp_path / "f.npz", name)


@pytest.mark.parametrize("change", [lambda d: d[:-9], lambda d: b"", lambda d: d[:-8] + bytes(8)])
def test_a_damaged_checkpoint(tmp_path, change):
    save_checkpoint(path := tmp_path / "c", Position(), {"model": {"w": torch.ones(9)}})
    path.write_bytes(change(path.read_bytes()))
    with pytest.raises(InputError, match=r"damaged or altered\. Delete it"):
        load_checkpoint(path)


def test_altered_captions_are_made_again(tiny_model, shapes, home):
    right = caption(tiny_model, [shapes / "videos"])
    [part] = home.glob("captions/*/part-*")
    rows = pq.read_table(part)
    altered = rows.set_column(2, "result", pa.array(['{"caption": "wrong"}'] * len(rows)))
    pq.write_table(altered, part)
    assert caption(tiny_model, [shapes / "videos"]) == right


def test_a_disk_that_fills_during_the_last_save(shapes, two_sets):
    def limited():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (2**21, 2**21))

    settings = (*TINY_RECIPE, "train.epochs=1", "model.encoder_width=128")
    arguments = ("train", "multi-attention", shapes, "--features=mine", "--size=small", *settings)
    done = reelcap(*arguments, status=2, preexec_fn=limited)
    assert "Traceback" not in done.stderr and "model can't be written" in done.stderr


def test_links_that_loop(dataset):
    (dataset / "videos/self.mp4").symlink_to("self.mp4")
    for folder in range(12):
        (dataset / f"f{folder}").mkdir()
        for other in range(12):
            (dataset / f"f{folder}/to{other}").symlink_to(f"../f{other}")
    with (dataset / "captions.csv").open("a") as file:
        file.write("videos/self.mp4,nothing,train\n")
    assert load_dataset(dataset).problems == ("1 of 13 videos are missing: videos/self.mp4.",)
    assert len(videos_under(dataset)) == 13


def test_removing_from_a_read_only_home(two_sets, monkeypatch):
    def refuse(*_, **__):
        raise OSError(30, os.strerror(30))

    monkeypatch.setattr(os, "unlink", refuse)  # permissions mean nothing to root
    with pytest.raises(InputError, match=r"can't be removed \(Read-only"):
        FeatureCatalog().remove("mine")


@pytest.mark.parametrize("text", ["", "[]", "{}"])
def test_a_damaged_set_blocks_no_other(shapes, two_sets, home, text):
    (home / "features/sets/mine/imported.json").write_text(text)
    assert len(stored_values(shapes, "other")) == 12
    assert [row["set"] for row in FeatureCatalog().summary()] == ["other"]
    with pytest.raises(InputError, match=r"imported\.json.*features remove mine"):
        stored_values(shapes, "mine")
    assert FeatureCatalog().remove("mine") > 0
    assert len(stored_values(shapes, "other")) == 12


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("a.yaml", "annotations: " + "[" * 3000 + "]" * 3000, "levels deep"),
        ("a.yaml", f"annotations: a\nvideos: [&a0 [x], {BOMB}]", "aliases"),
        ("a.yaml", "annotations: &a [*a]", "levels deep"),
        ("a.yaml", "annotations: 2020-13-45", "Fix the YAML"),
        ("a.yaml", f"annotations: a\nvideos: {list(range(9999))}", "videos is"),
        ("a.json", "[" * 100_000, "nests too deeply"),
        ("a.jsonl", "[" * 100_000, "nests too deeply"),
    ],
    ids=lambda value: value[:20],
)
def test_vast_values(tmp_path, name, text, message):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message) as refusal:
        load_dataset(tmp_path / name)
    assert len(str(refusal.value)) < 300


@pytest.mark.parametrize("move", [shutil.move, shutil.copytree])
def test_a_moved_or_copied_home_keeps_to_itself(shapes, two_sets, home, monkeypatch, move):
    first = train("multi-attention", shapes, "mine", "small", overrides=TINY_RECIPE)
    move(home, moved := home.with_name("my new home"))
    monkeypatch.setenv("REELCAP_HOME", str(moved))
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    before = sorted(home.rglob("*"))
    assert evaluate(first["run_id"], shapes)["scores"] == first["scores"]
    second = train("multi-attention", shapes, "mine", "small", overrides=TINY_RECIPE)
    assert Path(moved, "artifacts", second["run_id"]).is_dir()
    assert sorted(home.rglob("*")) == before
