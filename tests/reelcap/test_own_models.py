"""A user's own model, in a file outside reelcap."""

import os
import shutil
import subprocess
import sys

import pytest

from examples.own_model import MeanGRU
from infra.ray.runtime import CODE_ROOT
from reelcap.submission import for_cluster
from reelcap.testing import CaptionerContract
from tests.helpers import reelcap, reelcap_json

EXAMPLE = CODE_ROOT / "examples/own_model.py"


class TestTheExample(CaptionerContract):
    captioner = MeanGRU
    settings = {"width": 24}  # noqa: RUF012


def test_the_contract_catches_a_model_that_reads_padding():
    class Careless(MeanGRU):
        def encode(self, batch):
            state = super().encode(batch)
            state.clip = state.clip + batch.streams["image"].values.mean((1, 2))[:, None]
            return state

    class Contract(CaptionerContract):
        captioner = Careless

    with pytest.raises(AssertionError, match="not close"):
        Contract().test_padding_and_batch_mates_change_nothing()


@pytest.fixture
def project(tmp_path):
    """A folder whose model is in two files, one of which tells when it is imported."""
    (folder := tmp_path / "project").mkdir()
    shutil.copy(EXAMPLE, folder / "layers_of_mine.py")
    (folder / "mine.py").write_text(
        f"import layers_of_mine\nopen({str(folder / 'imported')!r}, 'w').close()\n"
        "class Mine(layers_of_mine.MeanGRU): ..."
    )
    (folder / "recipe.yaml").write_text("method: mine:Mine\nmodel: {width: 8}\ntrain: {epochs: 2}")
    return folder


def test_the_example_sweeps_it_against_a_shipped_method(shapes, tiny_set, tmp_path):
    command = [sys.executable, EXAMPLE, shapes, tiny_set]
    header, *rows = subprocess.check_output(command, cwd=tmp_path, text=True).splitlines()
    assert header.split() == ["recipe", "val", "CIDEr", "test", "CIDEr"]
    assert {row.split()[0] for row in rows} == {"own_model:MeanGRU", "stacked-lstm"}
    assert all(float(cell) >= 0 for row in rows for cell in row.split()[1:])


def test_it_trains_on_ray_and_its_folder_imports_nothing_unasked(project, shapes, tiny_set):
    arguments = (project / "recipe.yaml", shapes, "--features", tiny_set)
    report = reelcap_json("train", *arguments, "--out", model := project / "model")
    (project / "imported").unlink()
    shutil.copy(project / "mine.py", model)
    for words in (
        ("evaluate", model, shapes),
        ("train", model, shapes),
        ("train", model / "recipe.yaml", shapes),
        ("train", "flagship", shapes, "--init", model),
    ):
        assert "REELCAP_TRUST=mine" in reelcap(*words, cwd=project, status=2).stderr
    assert not (project / "imported").exists()
    trusting = os.environ | {"REELCAP_TRUST": "mine"}
    again = reelcap_json("evaluate", report["run_id"], shapes, cwd=project, env=trusting)
    assert again["captions"] == report["captions"]


def test_an_entry_point_names_it(project, shapes, tiny_set):
    (info := project / "mine-1.dist-info").mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\nName: mine\nVersion: 1")
    (info / "entry_points.txt").write_text("[reelcap.methods]\nmy-gru = mine:Mine")
    installed = os.environ | {"PYTHONPATH": f"{os.environ['PYTHONPATH']}{os.pathsep}{project}"}
    settings = ("train.engine=torch", "train.epochs=1", "--features", tiny_set)
    model = reelcap_json("train", "my-gru", shapes, *settings, env=installed)["model"]
    assert reelcap_json("caption", model, shapes / "videos/clip000.mp4", env=installed)[0][
        "caption"
    ]
    assert "method is 'my-gru'" in reelcap("evaluate", model, shapes, status=2).stderr


def test_its_files_travel_with_a_job(project, monkeypatch):
    monkeypatch.chdir(project)
    try:
        _, job_files = for_cluster(["train", "recipe.yaml", "s3://b/clips"])
    finally:
        for name in ("mine", "layers_of_mine"):
            sys.modules.pop(name, None)
    assert set(job_files.files) == {"recipe.yaml", "mine.py", "layers_of_mine.py"}


@pytest.mark.parametrize(
    ("method", "message"),
    [("absent:Mine", "no module absent"), ("json:loads", "json has no class loads")],
)
def test_a_wrong_name_is_told(shapes, method, message):
    assert message in reelcap("train", method, shapes, status=2).stderr
