"""A worker, then a node, then the driver die in the middle of one job."""

import json
import os
import subprocess
import sys
from contextlib import contextmanager

import mlflow
import numpy as np
import pyarrow.parquet as pq
import pytest

from components.io.files import read_text
from components.io.transfer import copy_folder
from infra.stores.feature_catalog import FeatureCatalog
from tests.helpers import TINY_RECIPE, reelcap_json, save_resnet
from tests.servers import process, wait_until
from workflows.commands.import_features import import_features
from workflows.commands.train import train

# The command line, saving often enough for a test to follow its progress.
EAGER = "import infra.stores.parts as p; p.PART_SECONDS = 1; import reelcap.__main__ as m; m.main()"
# Its first pools are sized for two nodes, and the one that is left holds only half of them.
TOO_LATE = """
import functools
from infra.ray import budget, data, runtime

fitting, stale = data._fitting_pools, [[budget.Pool(2, 0.5)] * 2]
data._fitting_pools = lambda *given: stale.pop() if stale else fitting(*given)
runtime.start_ray()
stage = functools.partial(functools.partial, sorted)
assert sorted(data.map_batches([[n] for n in range(99)], [stage] * 2)) == [[n] for n in range(99)]
"""
CLIPS, EVEN = 132, ("frames.method=uniform", "frames.count=8")


@contextmanager
def driver(cluster, log, *arguments):
    """Killed when the block ends."""
    command = [sys.executable, "-c", EAGER, *arguments]
    with log.open("w") as file, process(command, env=on(cluster), stderr=file) as running:

        def wait_for(condition):
            wait_until(lambda: condition() or running.poll() is not None)
            assert running.poll() is None, log.read_text()

        yield wait_for


def on(cluster):
    return os.environ | cluster.variables


def kill_in_turn(cluster, wait_for, log, title, progress, victims=1):
    """Each blow comes after the job has shown that it recovered from the one before."""
    blows = (
        lambda: [worker.kill() for worker in cluster.processes(title)[:victims]],
        lambda: cluster.order("kill"),
    )
    wait_for(progress)
    for losses, blow in enumerate(blows, 1):
        blow()
        wait_for(lambda: log.read_text().count("A worker was lost") >= losses)  # noqa: B023
        for _ in range(2):  # the first change may only be what was done before the blow
            before = progress()
            wait_for(lambda: progress() != before)  # noqa: B023


@pytest.fixture(scope="module")
def tiny_set(tmp_path_factory):
    """Its network is slow enough for a job to be caught in the middle."""
    path = save_resnet(tmp_path_factory.mktemp("network"), 176) / "slow.yaml"
    path.write_text(f"frames: {{count: 3}}\nstreams:\n  image: {{network: {path.parent}}}\n")
    return str(path)


@pytest.fixture
def archive(bucket, shapes, tmp_path):
    (folder := tmp_path / "archive").mkdir()
    for number in range(CLIPS):
        os.link(shapes / f"videos/clip{number % 12:03}.mp4", folder / f"{number:03}.mp4")
    (folder / "c.csv").write_text("video,caption\n" + "".join(f"{n:03},x\n" for n in range(CLIPS)))
    copy_folder(folder, bucket / "archive")
    return bucket / "archive"


def test_every_clip_is_stored_once(cluster, remote_home, archive, tiny_set, tmp_path):
    arguments, log = (
        ("extract", archive, "--features", tiny_set, *EVEN),
        tmp_path / "log",
    )
    with driver(cluster, log, *arguments) as wait_for:
        # Both pools' workers: the first may be so far ahead that its death is met only at the end.
        kill_in_turn(cluster, wait_for, log, "MapWorker", lambda: remote_home.rglob("part-*"), 2)
    report = reelcap_json(*arguments, env=on(cluster))
    assert report["cached"] > 0 < report["extracted"]

    [stream] = FeatureCatalog().summary()
    rows = pq.read_table(stream["folder"]).sort_by("clip").to_pydict()
    assert rows["clip"] == [f"{archive}/{number:03}.mp4" for number in range(CLIPS)]
    for number, values in enumerate(rows["features"]):  # the archive repeats twelve videos
        np.testing.assert_allclose(values, rows["features"][number % 12], rtol=0.02, atol=1e-4)


def test_a_node_lost_before_its_workers_start_slows_no_other(cluster):
    cluster.order("kill")
    subprocess.run([sys.executable, "-c", TOO_LATE], env=on(cluster), check=True, timeout=200)


def test_an_archive_is_captioned_once(cluster, remote_home, archive, shapes, tiny_set, tmp_path):
    model = train("multi-attention", shapes, tiny_set, "small", overrides=TINY_RECIPE)["model"]
    arguments = ("caption", model, archive, *EVEN, "--out", out := archive.parent / "out.jsonl")
    with driver(cluster, tmp_path / "log", *arguments) as wait_for:
        wait_for(lambda: out.exists() and (remote_home / "captions").rglob("part-*"))
    early = list(map(json.loads, read_text(out).splitlines()))
    assert 0 < len(early) < CLIPS

    rows = reelcap_json(*arguments, env=on(cluster))
    assert [row["video"] for row in rows] == [f"{archive}/{n:03}.mp4" for n in range(CLIPS)]
    assert list(map(json.loads, read_text(out).splitlines())) == rows
    assert all(row in rows for row in early)
    [folder] = (remote_home / "captions").glob("*")
    assert pq.read_table(str(folder)).num_rows == CLIPS


def test_training_resumes_to_the_uninterrupted_loss(cluster, remote_home, shapes, tmp_path):
    random = np.random.default_rng(0)
    np.savez(tmp_path / "f.npz", **{f"clip{n:03}": random.random((3, 8)) for n in range(12)})
    import_features(shapes, tmp_path / "f.npz", "mine")
    settings = (*TINY_RECIPE, "model.dropout=0", "train.epochs=40")
    arguments = ("train", "multi-attention", shapes, "--features=mine", "--size=small", *settings)

    def checkpoint():
        return [file.read_bytes() for file in remote_home.rglob("checkpoint.safetensors")]

    log = tmp_path / "log"
    with driver(cluster, log, *arguments, "train.engine=deepspeed", "train.workers=2") as wait_for:
        kill_in_turn(cluster, wait_for, log, "RayTrainWorker", checkpoint)
    client = mlflow.MlflowClient(os.environ["MLFLOW_TRACKING_URI"])
    resumed, whole = (
        train("multi-attention", shapes, "mine", "small", overrides=settings) for _ in range(2)
    )
    assert client.get_run(resumed["run_id"]).data.params["train.workers"] == "2"
    ours, theirs = (
        {point.step: point.value for point in client.get_metric_history(r["run_id"], "train_loss")}
        for r in (resumed, whole)
    )
    assert ours == pytest.approx(theirs, rel=1e-3)
