import csv
import json
import os
import signal
import subprocess
import time
from collections import Counter
from pathlib import Path

import mlflow
import numpy as np
import psutil
import pytest

import reelcap
from components.base.errors import InputError
from components.datasets.loading import load_dataset
from infra.home import tracking_uri
from infra.ray.budget import usable_cpus
from infra.tracking.runs import read_document
from tests.helpers import TINY_RECIPE, command, reelcap_json
from tests.variants import tiny_settings
from workflows.commands.evaluate import evaluate
from workflows.commands.sweep import sweep
from workflows.commands.train import train
from workflows.sweeping import running as sweep_run

pytestmark = pytest.mark.usefixtures("in_shared_home")
TINY = [setting for setting in TINY_RECIPE if "engine" not in setting]


def write_study(folder, text, name="mine"):
    (folder / f"{name}.yaml").write_text(f"recipe: multi-attention\n{text}")
    return str(folder / f"{name}.yaml")


def client():
    return mlflow.MlflowClient(tracking_uri())


def every_run():
    experiment = client().get_experiment_by_name("reelcap")
    return client().search_runs([experiment.experiment_id]) if experiment else []


def children(result):
    return [r for r in every_run() if r.data.tags.get("mlflow.parentRunId") == result["run_id"]]


@pytest.fixture(scope="module")
def grid(shapes, tiny_set, shared_home):
    """Two rates that work and one that can't, by two beams, by two seeds."""
    text = """
grid:
  rate:
    slow: {train.learning_rate: 1e-4}
    fast: {train.learning_rate: 1e-2}
    =wild <b>: {train.learning_rate: 1.0e+30, train.optimizer: sgd, train.clip_norm: 0}
  decode.beam: [1, 2]
seeds: [0, 1]
"""
    arguments = (write_study(shared_home, text), shapes, tiny_set, "small")
    options = {"out": shared_home / "out", "overrides": [*TINY, "train.epochs=12"]}
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("REELCAP_HOME", str(shared_home))
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)
        return sweep(*arguments, **options), lambda: sweep(*arguments, **options)


def test_every_trial_is_a_row_and_a_failed_one_has_its_reason(grid):
    result, _ = grid
    assert Counter(trial["status"] for trial in result["trials"]) == {"finished": 8, "failed": 4}
    failed = next(trial for trial in result["trials"] if trial["status"] == "failed")
    assert "Lower train.learning_rate" in failed["error"] and failed["scores"] is None
    assert [row["rate"] for row in result["rows"]] == ["fast"] * 2 + ["slow"] * 2 + [
        "=wild <b>"
    ] * 2
    assert result["best"]["params"]["rate"] == "fast" and result["failed_trials"] == 4
    assert result["rows"][0]["seeds"] == 2 and result["rows"][2]["p"] is not None


def test_a_trial_scores_as_train_does(grid, shapes, tiny_set):
    params = {"rate": "fast", "decode.beam": 2, "seed": 1}
    [trial] = [trial for trial in grid[0]["trials"] if trial["params"] == params]
    overrides = [*TINY_RECIPE, "train.epochs=12", "train.learning_rate=0.01", "decode.beam=2"]
    alone = train("multi-attention", shapes, tiny_set, "small", overrides=[*overrides, "seed=1"])
    assert (trial["val_scores"], trial["scores"]) == (alone["val_scores"], alone["scores"])
    assert evaluate(trial["run_id"], shapes)["scores"] == alone["scores"]


def test_a_decoding_setting_trains_nothing_again(grid):
    finished = [run for run in children(grid[0]) if run.info.status == "FINISHED"]
    assert (len(finished), sum("train_loss" in run.data.metrics for run in finished)) == (8, 4)
    assert Counter(run.data.params["decode.beam"] for run in finished) == {"1": 4, "2": 4}


def test_mlflow_holds_nested_runs_tables_plots_galleries_and_the_best_model(
    grid, shapes, shared_home
):
    result, _ = grid
    runs = {run.data.tags["reelcap.values"]: run for run in children(result)}
    assert runs["rate=fast, beam=2, seed=0"].info.run_name.endswith(": fast, 2, seed 0")
    assert len(runs) == 12 and runs["rate==wild <b>, beam=1, seed=0"].info.status == "FAILED"
    own = client().list_artifacts(runs["rate=fast, beam=2, seed=0"].info.run_id)
    assert "gallery.html" in [file.path for file in own]
    files = {file.path for file in client().list_artifacts(result["run_id"])}
    assert files >= {"table.csv", "table.md", "table.tex", "plot_rate.png", "heat_map.png"}
    parent = client().get_run(result["run_id"])
    assert parent.data.metrics["best_val_CIDEr"] == result["rows"][0]["val CIDEr"]
    description = parent.data.tags["mlflow.note.content"]
    assert (
        "ranked by validation" in description
        and f"/runs/{result['best']['run_id']}?" in description
    )
    version = client().get_model_version(*result["best"]["model_uri"].split("/")[1:])
    assert version.tags["dataset"] == str(shapes)
    assert version.tags["val_CIDEr"] == f"{result['best']['val_scores']['CIDEr']:.1f}"
    assert f"reelcap caption {result['best']['model_uri']} " in version.description
    table = client().load_table(parent.info.experiment_id, "table.json", [result["run_id"]])
    expected = [(row["decode.beam"], round(row["val CIDEr"], 3)) for row in result["rows"][:4]]
    assert table[["beam", "val CIDEr"]].values[:4] == pytest.approx(np.array(expected))
    written = list(csv.DictReader((shared_home / "out/table.csv").open()))
    assert written[-1]["rate"] == "'=wild <b>"
    assert float(written[3]["gap"]) == result["rows"][3]["gap"]
    video = shapes / "videos/clip000.mp4"
    by_uri, by_folder = (reelcap.load(result["best"][key]) for key in ("model_uri", "model"))
    assert by_uri.caption(video) == by_folder.caption(video)


def test_running_it_again_retries_only_failed_and_deleted_trials(grid):
    result, again = grid
    deleted = next(t for t in result["trials"] if t["params"]["rate"] == "slow")
    client().delete_run(deleted["run_id"])
    second = again()
    changed = [
        a["params"] for a, b in zip(result["trials"], second["trials"], strict=True) if a != b
    ]
    assert changed == [deleted["params"]]
    assert (second["run_id"], second["best"], second["rows"]) == (
        result["run_id"],
        result["best"],
        result["rows"],
    )
    assert len(children(second)) == 12


def test_a_search_stops_poor_trials_early_and_can_be_extended(shapes, tiny_set, tmp_path):
    text = """
search:
  train.learning_rate: {low: 1e-5, high: 3e-2, log: true}
  model.variant: [base, stacked]
trials: 8
"""
    arguments = (write_study(tmp_path, text), shapes, tiny_set, "small", None)
    result = sweep(*arguments, [*TINY, "train.epochs=16"])
    stopped = [trial for trial in result["trials"] if trial["status"] == "stopped"]
    assert len(result["trials"]) == 8 and 0 < len(stopped) < 8
    assert all(trial["scores"] is None and "CIDEr" in trial["val_scores"] for trial in stopped)
    assert all("stopped early" in row["note"] for row in result["rows"][-len(stopped) :])
    assert result["best"]["status"] == "finished"
    longer = sweep(*arguments, [*TINY, "train.epochs=16", "trials=10"])
    assert len(longer["trials"]) == 10 and longer["trials"][:8] == result["trials"]
    assert {run.info.status for run in children(longer)} == {"FINISHED", "KILLED"}


def test_feature_sets_are_extracted_once_and_trials_of_two_workers_use_deepspeed(
    shapes, tiny_set, tmp_path
):
    study = write_study(tmp_path, "grid:\n  frames.count: [1, 2]\n")
    result = sweep(study, shapes, tiny_set, "small", None, [*TINY, "train.workers=2"])
    assert [trial["status"] for trial in result["trials"]] == ["finished"] * 2
    params = [run.data.params for run in children(result)]
    assert {(p["train.engine"], p["feature_set.frames.count"]) for p in params} == {
        ("deepspeed", "1"),
        ("deepspeed", "2"),
    }


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("grid:\n  model.dropout: [0.1, 2]", r"mine.yaml, at dropout=2: model.dropout is 2"),
        ("grid:\n  model.dropuot: [0.1]", "Did you mean 'model.dropout'"),
        ("grid:\n  features: [resnet18, sigilp]", "Did you mean 'siglip'"),
        ("search:\n  model.dropout: {low: 0.0, high: 1.0}", "model.dropout is 1"),
        ("search:\n  frames.count: {low: 1, high: 8}", "can't be a range"),
    ],
)
def test_a_study_is_checked_before_anything_runs(shapes, tmp_path, monkeypatch, text, message):
    monkeypatch.setenv("REELCAP_HOME", str(tmp_path / "empty"))
    monkeypatch.setattr(sweep_run, "KeyedRuns", None)
    with pytest.raises(InputError, match=message):
        sweep(write_study(tmp_path, text), shapes)
    assert not (tmp_path / "empty/features").exists()


def test_a_killed_sweep_resumes_with_nothing_redone_or_doubled(
    shapes, tiny_set, tmp_path, monkeypatch
):
    monkeypatch.setenv("REELCAP_HOME", str(tmp_path / "home"))
    study = write_study(tmp_path, "grid:\n  seed: [0, 1, 2, 3, 4, 5]\n")
    arguments = ["sweep", study, shapes, "--features", tiny_set, "--size", "small", *TINY]
    arguments.append("train.epochs=40")

    def ledger():
        found = (json.loads(f.read_text()) for f in tmp_path.glob("home/sweeps/*/trials/*.json"))
        return {trial["params"]["seed"]: trial for trial in found}

    def is_midway():
        trials = ledger().values()
        running = any(trial["status"] == "started" and trial["curve"] for trial in trials)
        return running and any(trial["status"] == "finished" for trial in trials)

    with subprocess.Popen(command(*arguments), stderr=subprocess.DEVNULL) as first:
        try:
            while not is_midway():
                assert first.poll() is None
                time.sleep(0.05)
        finally:
            helpers = psutil.Process(first.pid).children(recursive=True)
            os.kill(first.pid, signal.SIGKILL)
    try:
        before = {seed: t for seed, t in ledger().items() if t["status"] == "finished"}
        assert 0 < len(before) < 6 and "RUNNING" in {run.info.status for run in every_run()}
        result = reelcap_json(*arguments)
    finally:
        for helper in psutil.wait_procs(helpers, timeout=0)[1]:
            helper.kill()

    after = {trial["params"]["seed"]: trial for trial in result["trials"]}
    assert [trial["status"] for trial in after.values()] == ["finished"] * 6
    assert all(after[seed]["seconds"] == trial["seconds"] for seed, trial in before.items())
    runs = Counter((run.info.run_name, run.info.status) for run in every_run())
    assert runs == {
        (name, "FINISHED"): 1 for name in ["mine", *(f"{n + 1}: seed {n}" for n in range(6))]
    }
    assert not list(Path(tmp_path / "home/sweeps").glob("*/trainings"))


def test_trials_share_a_first_phase_and_show_the_studys_own_columns(shapes, tiny_set):
    study = {
        "recipe": "retrieval-guided",
        "grid": {"model.retrieved": [1, 2, 3]},
        "metrics": ["BLEU-1", "CIDEr", "parameters"],
        "published": {"dataset": "MSVD", "test_clips": 670, "rows": [{"CIDEr": 90.4}]},
    }
    tiny = tiny_settings("retrieval-guided")
    result = sweep(study, shapes, tiny_set, "small", overrides=tiny)
    assert "METEOR" not in result["best"]["scores"] and "can't be compared" in result["notes"][0]
    assert all(r["parameters"] > 0 and r["published CIDEr"] == 90.4 for r in result["rows"])
    alone = train("retrieval-guided", shapes, tiny_set, "small", overrides=tiny)
    last, whole = (
        [point.value for point in client().get_metric_history(run["run_id"], "train_loss")]
        for run in (result["trials"][-1], alone)
    )
    assert last == pytest.approx(whole[-len(last) :], rel=1e-4)
    assert len(last) == len(whole) // 2 or usable_cpus() > 2  # where all three start at once


def test_cross_validation_scores_every_clip_but_the_test_clips(shapes, tiny_set):
    chosen = ["parts=[all, beam 5]", "folds=2", "model.width=16", "train.epochs=1"]
    result = sweep("flagship", shapes, tiny_set, overrides=chosen)
    assert [trial["scores"] for trial in result["trials"]] == [None] * 4
    assert {row["parts"] for row in result["rows"]} == {"all", "beam 5"}
    held_out = [
        row["clip"]
        for trial in result["trials"]
        if trial["params"]["parts"] == "all"
        for row in read_document(trial["run_id"], "val_captions.json")
    ]
    assert sorted(held_out) == [c.id for c in load_dataset(shapes).clips if c.split != "test"]
