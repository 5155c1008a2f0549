"""The Python API, as a notebook uses it."""

import inspect
import json
import os
import subprocess
import sys

import mlflow
import numpy as np
import pytest
import typer

import reelcap
from components.media.encode import write_video
from reelcap import results
from reelcap.cli.commands import app
from tests.helpers import TINY_RECIPE, scene
from tests.helpers import reelcap as run_command

USERS_RAY = """
import os, sys
from infra.ray import runtime

# As a user would start it, but confined to loopback as all tests are.
before = dict(os.environ)
runtime.configure_ray()
import ray, reelcap

def train(home):
    reelcap.import_features(sys.argv[1], sys.argv[2], features="mine", home=home)
    settings = ["model.width=8", "train.epochs=1"]
    variables = dict(os.environ)
    assert reelcap.train("stacked-lstm", sys.argv[1], features="mine", size="small",
                         settings=settings, home=home).clips == 2
    assert dict(os.environ) == variables

train("first")
assert not ray.is_initialized(), "a Ray that a call starts ends with it"
with runtime.private_home():
    ray.init("local", include_dashboard=False)
job = ray.get_runtime_context().get_job_id()
train("second")
assert ray.get_runtime_context().get_job_id() == job
"""


def test_every_command_has_a_function_and_all_that_is_public_is_documented():
    commands = set(typer.main.get_command(app).commands) - {"features"}
    assert {name.replace("-", "_") for name in commands} <= set(reelcap.__all__)
    for name in set(reelcap.__all__) - {"__version__"}:
        assert inspect.getdoc(getattr(reelcap, name)).splitlines()[0].endswith("."), name
    assert run_command("--version").stdout == f"reelcap {reelcap.__version__}\n"
    for command in commands:
        assert typer.main.get_command(app).commands[command].epilog.count("Example: reelcap") == 1
    assert "stacked-lstm" in run_command("train", "--help").stdout


def test_calls_use_two_homes_and_leave_the_process_as_it_was(shapes, tiny_set, tmp_path, home):
    mlflow.set_tracking_uri(users := f"sqlite:///{tmp_path}/users.db")
    os.environ.pop("MLFLOW_TRACKING_URI")
    experiment = mlflow.create_experiment("theirs", str(tmp_path / "theirs"))
    try:
        with mlflow.start_run(experiment_id=experiment) as theirs:
            before = dict(os.environ), os.getcwd()
            first, second = (
                reelcap.train(
                    "multi-attention",
                    shapes,
                    features=tiny_set,
                    size="small",
                    settings=TINY_RECIPE,
                    home=tmp_path / name,
                )
                for name in "ab"
            )
            assert (dict(os.environ), os.getcwd()) == before
            assert (mlflow.active_run(), mlflow.get_tracking_uri()) == (theirs, users)
            assert len(mlflow.search_runs(search_all_experiments=True)) == 1
    finally:
        mlflow.set_tracking_uri(None)
    assert (first.extracted, second.extracted) == (12, 12) and not home.exists()
    again = reelcap.evaluate(
        second.run_id, shapes, settings={"seed": np.int64(0)}, home=tmp_path / "b"
    )
    assert again.scores == second.scores and again.scores["CIDEr"] >= 0
    with pytest.raises(reelcap.InputError, match="no reelcap model"):
        reelcap.evaluate(second.run_id, shapes, home=tmp_path / "a")
    assert list(first.table["clip"]) == [row["clip"] for row in first.captions]
    assert first.run_id in repr(first) and "CIDEr" in first._repr_html_()
    assert json.loads(json.dumps(first.as_json()))["run_id"] == first.run_id
    comparison = reelcap.compare([first.run_id] * 2, shapes, home=tmp_path / "a")
    assert set(comparison.table["gain"].dropna()) == {0}


def test_a_call_ends_its_own_ray_and_joins_the_users(shapes, tmp_path):
    random = np.random.default_rng(0)
    np.savez(tmp_path / "f.npz", **{f"clip{n:03}": random.random((3, 8)) for n in range(12)})
    command = [sys.executable, "-c", USERS_RAY, shapes, tmp_path / "f.npz"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert done.stderr.count("Starting Ray") == 1


def test_caption_takes_scenes_segments_and_bytes(tiny_model, tmp_path):
    write_video(film := tmp_path / "film.mp4", [scene(n // 20) for n in range(60)], 10)
    scenes = reelcap.caption(tiny_model, film, scenes=True, settings=["scenes.join=false"])
    assert [(row["start"], row["end"]) for row in scenes] == [(0, 2), (2, 4), (4, 6)]
    data = film.read_bytes()
    videos = [film, data, reelcap.Segment(film, 2, 4), reelcap.Segment(data, 4), b"no video"]
    mixed = reelcap.caption(tiny_model, videos, out=tmp_path / "out.csv")
    assert mixed.captions[1:] == [mixed.captions[0], *scenes.captions[1:], None]
    assert mixed[4]["error"].startswith("<bytes 4> can't be read") and mixed.has_failures
    assert (tmp_path / "out.csv").read_text().splitlines()[4].startswith("<bytes 3>,4.0,,")
    model = reelcap.load(tiny_model, "scenes.join=false")
    assert model.caption_rows(videos) == mixed.rows
    assert model.caption(data, scenes=True) == scenes.captions
    part = model.caption_rows(reelcap.Segment(film, 1, 3), scenes=True)
    assert [(row["start"], row["end"]) for row in part] == [(1, 2), (2, 3)]
    for wrong in (reelcap.Segment(film, 3, 2), [3]):
        with pytest.raises(reelcap.InputError, match="Give a"):
            model.caption(wrong)


def test_results_print_and_give_tables(shapes, tiny_set, tmp_path):
    assert list(reelcap.inspect(shapes).table["clips"]) == [8, 2, 2]
    assert repr(reelcap.extract(shapes, features=tiny_set)).startswith("Features: 12 extracted")
    assert list(reelcap.list_features().table["clips"]) == [12]
    assert reelcap.remove_features("tiny").bytes > 0
    picked = reelcap.keyframes(shapes / "videos/clip000.mp4", settings={"frames.count": 1})
    assert len(picked[0]["frames"]) == 1
    (tmp_path / "p.json").write_text('{"clip009": "a red circle", "clip011": "a square"}')
    assert "CIDEr" in set(reelcap.score(tmp_path / "p.json", shapes).table["metric"])
    page = results.Captions([{"video": "a", "caption": "<script>"}])._repr_html_()
    assert "<table" in page and "<script>" not in page
