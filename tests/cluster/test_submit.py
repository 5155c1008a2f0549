"""Jobs on two nodes, with a bucket and an MLflow server."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import mlflow
import numpy as np
import psutil
import pytest

from components.datasets.synthetic import generate_dataset
from components.io.transfer import copy_folder
from components.methods import shipped_recipes
from infra.ray.runtime import CODE_ROOT
from tests.helpers import TINY_RECIPE, reelcap, reelcap_json, stored_values
from tests.infra.test_loopback import is_loopback
from tests.servers import free_ports
from workflows.commands.import_features import import_features
from workflows.features import video_pipeline

# Each process finds its own folder here, as each node of a real cluster would find its own disk.
NOT_SHARED = "/proc/self/cwd"


def test_extraction_training_and_a_sweep_run_as_jobs(
    cluster, remote_home, bucket, home, tiny_set, tmp_path, monkeypatch
):
    count = video_pipeline.MOST_VIDEOS_IN_PROCESS + 8
    generate_dataset(tmp_path / "clips", count)
    copy_folder(tmp_path / "clips", clips := bucket / "clips")
    shutil.copy(shipped_recipes()["multi-attention"], tmp_path / "recipe.yaml")
    (tmp_path / "study.yaml").write_text("recipe: recipe.yaml\ngrid: {model.dropout: [0, 0.3]}\n")

    features = tmp_path / "even.yaml"  # so that no node has to compile the keyframe kernels
    features.write_text(Path(tiny_set).read_text().replace("count", "method: uniform, count"))

    def submit(*command):
        arguments = ("submit", "--address", cluster.dashboard, "--json", "--", *command)
        return reelcap_json(*arguments, "--features", features, cwd=tmp_path)["result"]

    assert submit("extract", clips)["extracted"] == count
    settings = ("--size", "small", *TINY_RECIPE)
    trained = submit("train", "recipe.yaml", clips, *settings)
    assert (trained["cached"], trained["model"]) == (
        count,
        f"{remote_home}/models/{trained['run_id']}",
    )
    swept = submit("sweep", "study.yaml", clips, *settings, "--out", bucket / "tables")
    assert [trial["status"] for trial in swept["trials"]] == ["finished"] * 2
    assert b"dropout" in (bucket / "tables/table.md").read_bytes()

    client = mlflow.MlflowClient(os.environ["MLFLOW_TRACKING_URI"])
    assert client.get_run(swept["best"]["run_id"]).info.status == "FINISHED"
    on_cluster = stored_values(clips, str(features))
    monkeypatch.setenv("REELCAP_HOME", str(home))
    monkeypatch.setattr(video_pipeline, "MOST_VIDEOS_IN_PROCESS", count)
    for theirs, ours in zip(
        on_cluster, stored_values(tmp_path / "clips", str(features)), strict=True
    ):
        np.testing.assert_allclose(theirs, ours, rtol=0.02, atol=1e-4)


def test_the_nodes_listen_on_loopback_only(cluster):
    pids = {own.pid for own in cluster.processes("")}
    sockets = [own for own in psutil.net_connections() if own.pid in pids]
    assert sockets and all(is_loopback(own.laddr.ip) for own in sockets)


def test_the_doctor_tries_every_node(cluster, remote_home):
    rows = reelcap_json("doctor", env=os.environ | cluster.variables)
    assert ["took a step" in row["found"] for row in rows if row["check"] == "CPU"] == [True] * 2
    assert rows[-1]["found"] == "the cluster has 2 CPUs and 0 GPUs"


def test_the_exit_code_is_the_jobs(cluster, remote_home, bucket):
    done = reelcap(
        "submit", "--address", cluster.dashboard, "--", "inspect", bucket / "x", status=2
    )
    assert f"{bucket}/x does not exist" in done.stderr
    assert "ended with status 2" in done.stdout


def test_a_path_must_be_one_that_the_cluster_sees(cluster, remote_home, dataset):
    submit = ("submit", "--address", cluster.dashboard, "--no-wait", "--", "inspect")
    done = reelcap(*submit, f"{NOT_SHARED}/captions.csv", cwd=dataset, status=2)
    assert "captions.csv is not visible to the cluster" in done.stderr and "sent" not in done.stderr
    assert reelcap(*submit, "captions.csv", cwd=dataset).stdout.startswith("raysubmit_")


@pytest.mark.parametrize(
    ("variable", "value", "message"),
    [
        ("REELCAP_HOME", f"{NOT_SHARED}/home", "REELCAP_HOME, /proc/self/cwd/home, is not visible"),
        ("MLFLOW_TRACKING_URI", f"sqlite:///{NOT_SHARED}/m.db", "Start `mlflow server`"),
    ],
)
def test_state_on_one_node_is_refused(cluster, shapes, tmp_path, variable, value, message):
    environment = os.environ | cluster.variables | {variable: value}
    done = reelcap("train", "stacked-lstm", shapes, env=environment, cwd=tmp_path, status=2)
    assert message in done.stderr


def test_rays_own_command_works(cluster, shapes):
    ray = [Path(sys.executable).with_name("ray"), "job", "submit", "--address", cluster.dashboard]
    command = [*ray, "--working-dir", ".", "--", "python", "-m", "reelcap", "inspect", shapes]
    done = subprocess.run(command, cwd=CODE_ROOT, capture_output=True, text=True)
    assert done.returncode == 0 and "No problems found" in done.stdout, done.stderr


def test_a_wrong_token_address_or_flag_is_refused(cluster):
    submit = ("submit", "--address", cluster.dashboard, "--")
    wrong = os.environ | {"RAY_AUTH_TOKEN": "wrong"}
    assert "needs its token" in reelcap(*submit, "demo", env=wrong, status=2).stderr
    assert "--sise" in reelcap(*submit, "train", "a", "b", "--sise=small", status=2).stderr
    assert "Did you mean 'train'" in reelcap(*submit, "trian", status=2).stderr
    silent = f"http://127.0.0.1:{free_ports(1)[0]}"
    assert "doesn't answer" in reelcap("submit", "--address", silent, "demo", status=2).stderr


def test_a_users_own_model_trains_as_a_job_on_two_workers(cluster, remote_home, shapes, tmp_path):
    random = np.random.default_rng(0)
    np.savez(tmp_path / "f.npz", **{f"clip{n:03}": random.random((3, 8)) for n in range(12)})
    import_features(shapes, tmp_path / "f.npz", "mine")
    shutil.copy(CODE_ROOT / "examples/own_model.py", tmp_path / "only_here.py")
    words = ("train", "only_here:MeanGRU", shapes, "--features=mine", "train.epochs=1", "--json")
    done = reelcap(
        "submit", "--address", cluster.dashboard, "--", *words, "train.workers=2", cwd=tmp_path
    )
    trained = json.loads(done.stdout)["result"]
    run = mlflow.MlflowClient(os.environ["MLFLOW_TRACKING_URI"]).get_run(trained["run_id"])
    assert (trained["clips"], run.data.params["train.workers"]) == (2, "2")
