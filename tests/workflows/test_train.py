import json
import shutil
import signal
import subprocess
import time
from pathlib import Path

import mlflow
import numpy as np
import pandas
import pytest

import reelcap
from components.base.errors import InputError
from infra.home import tracking_uri
from tests.helpers import TINY_RECIPE, command
from workflows.commands.caption import caption
from workflows.commands.compare import compare
from workflows.commands.evaluate import evaluate
from workflows.commands.import_features import import_features
from workflows.commands.train import train

LEARNS = ("train.epochs=80", "train.learning_rate=0.005", "model.encoder_width=64")


def train_tiny(dataset, features, *overrides, **options):
    settings = [*TINY_RECIPE, *overrides]
    return train("multi-attention", dataset, features, "small", overrides=settings, **options)


def client():
    return mlflow.MlflowClient(tracking_uri())


def loss_curve(run_id):
    return {point.step: point.value for point in client().get_metric_history(run_id, "train_loss")}


@pytest.fixture(scope="module")
def first_run(shapes, tiny_set, tmp_path_factory):
    home = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("REELCAP_HOME", str(home))
        patch.delenv("MLFLOW_TRACKING_URI", raising=False)  # MLflow sets it on connecting
        return home, train_tiny(shapes, tiny_set, *LEARNS)


@pytest.fixture
def trained(first_run, monkeypatch):
    monkeypatch.setenv("REELCAP_HOME", str(first_run[0]))
    return first_run[1]


@pytest.fixture
def imported(shapes, tmp_path):
    random = np.random.default_rng(0)
    arrays = {f"clip{number:03d}": random.random((2, 512)) for number in range(12)}
    np.savez(tmp_path / "features.npz", **arrays)
    return tmp_path / "features.npz"


def test_the_run_holds_recipe_data_curves_scores_and_captions(trained):
    run_id = trained["run_id"]
    run = client().get_run(run_id)
    assert run.info.status == "FINISHED"
    assert run.data.params["model.variant"] == "multi-layer"
    assert run.data.params["train.epochs"] == "80"
    assert len(run.data.params["data.fingerprint"]) == 16
    assert run.data.metrics["test_CIDEr"] == trained["scores"]["CIDEr"]
    assert run.data.metrics["captions_per_second"] == trained["captions_per_second"] > 0
    curve = loss_curve(run_id)
    assert curve[80] < curve[1] / 2
    assert len(client().get_metric_history(run_id, "curve/val_loss")) == 80
    rows = json.loads(Path(client().download_artifacts(run_id, "test_captions.json")).read_text())
    assert [row["caption"] for row in rows] == [row["caption"] for row in trained["captions"]]


def test_every_way_of_naming_and_calling_a_model_agrees(trained, shapes, tmp_path, monkeypatch):
    videos = [str(shapes / row["clip"]) for row in trained["captions"]]
    expected = [row["caption"] for row in trained["captions"]]
    run_uri = f"runs:/{trained['run_id']}/model"
    mlflow.set_tracking_uri(tracking_uri())
    mlflow.register_model(run_uri, "shapes")
    client().set_registered_model_alias("shapes", "best", "1")
    pyfunc = mlflow.pyfunc.load_model(run_uri)
    mlflow.set_tracking_uri(None)  # reelcap must find them without MLflow's global settings
    monkeypatch.delenv("MLFLOW_TRACKING_URI", raising=False)
    (here := tmp_path / "here").mkdir()
    monkeypatch.chdir(here)
    registered = [f"models:/shapes{ending}" for ending in ("", "/1", "/latest", "@best")]
    for name in (trained["model"], trained["run_id"], run_uri, *registered):
        assert reelcap.load(name).caption(videos) == expected
        assert evaluate(name, shapes)["scores"] == trained["scores"]
    assert not list(here.iterdir())
    for given in (videos, pandas.DataFrame({"video": videos, "other": 1})):
        assert pyfunc.predict(given) == expected


def test_the_model_folder_is_all_that_captioning_needs(first_run, shapes, tmp_path, home):
    report = first_run[1]
    folder = shutil.copytree(report["model"], tmp_path / "moved")
    assert {path.suffix for path in folder.iterdir()} == {".json", ".yaml", ".safetensors"}
    good, bad = str(shapes / report["captions"][0]["clip"]), str(shapes / "captions.csv")
    rows = caption(str(folder), [bad, good, good], tmp_path / "out.jsonl")
    assert "can't be read" in rows[0]["error"]
    assert rows[1:] == [{"video": good, "caption": report["captions"][0]["caption"]}] * 2
    assert list(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())) == rows
    with pytest.warns(UserWarning, match="can't be read"):
        assert reelcap.load(folder).caption(bad) == [None]
    assert len(reelcap.load(folder, "decode.max_words=2").caption(good)[0].split()) == 2
    assert {path.name for path in home.iterdir()} == {"captions", "outputs"}


def test_runs_compare_with_prediction_files(trained, shapes, tmp_path):
    perfect = {row["clip"]: row["references"][0] for row in trained["captions"]}
    (tmp_path / "perfect.json").write_text(json.dumps(perfect))
    report = compare([trained["run_id"], str(tmp_path / "perfect.json")], shapes)
    assert report["signature"] == trained["signature"]
    assert report["rows"][0]["scores"] == trained["scores"]
    assert report["rows"][1]["scores"]["METEOR"] == pytest.approx(100)
    with pytest.raises(InputError, match="MLflow has no run"):
        compare([trained["run_id"], "0" * 32], shapes)


def test_a_newer_model_folder_asks_for_an_upgrade(trained, tmp_path):
    folder = shutil.copytree(trained["model"], tmp_path / "newer")
    (folder / "model.json").write_text('{"format_version": 99}')
    with pytest.raises(InputError, match=r"version 99.*Upgrade"):
        reelcap.load(folder)


def test_init_continues_from_a_model_and_extracts_nothing(trained, shapes):
    settings = ["train.engine=torch", "train.max_steps=1"]
    report = train("multi-attention", shapes, None, "small", trained["run_id"], None, settings)
    assert (report["extracted"], report["cached"]) == (0, 12)
    assert loss_curve(report["run_id"])[1] < loss_curve(trained["run_id"])[1] / 2


def test_scores_say_how_many_clips_they_cover(trained, dataset):
    (dataset / trained["captions"][0]["clip"]).unlink()
    report = evaluate(trained["model"], dataset)
    assert (report["clips"], report["clips_listed"]) == (1, 2)
    assert "clips:1" in report["signature"]


def test_imported_features_take_raw_video_only_with_their_network(shapes, imported, tiny_network):
    import_features(shapes, imported, "nameless")
    nameless = train_tiny(shapes, "nameless")["model"]
    with pytest.raises(InputError, match="--network"):
        reelcap.load(nameless)
    import_features(shapes, imported, "named", network=str(tiny_network))
    model = train_tiny(shapes, "named")["model"]
    captions = reelcap.load(model).caption(shapes / "videos")
    assert all(captions)
    rows = caption(nameless, [shapes / "videos"], set_name="named")
    assert [row["caption"] for row in rows] == captions


def test_features_from_another_network_of_the_same_width_are_refused(trained, shapes):
    with pytest.raises(InputError, match="the same network"):
        evaluate(trained["model"], shapes, set_name="resnet18")


def test_a_dataset_of_one_split_trains(dataset, tiny_set, tmp_path):
    text = (dataset / "captions.csv").read_text()
    (dataset / "captions.csv").write_text(text.replace(",val", ",train").replace(",test", ",train"))
    report = train_tiny(dataset, tiny_set, out=tmp_path / "model")
    assert report["scores"] is None
    assert report["model"] == str(tmp_path / "model")


def test_refusals_come_before_any_work(dataset, tiny_set, home):
    with pytest.raises(InputError, match="holds other files"):
        train_tiny(dataset, tiny_set, out=dataset)
    with (dataset / "captions.csv").open("a") as file:
        file.write("clip000,a leak,test\n")
    with pytest.raises(InputError, match="Keep it in one split"):
        train_tiny(dataset, tiny_set)
    assert not (home / "features").exists()


def test_a_killed_training_continues_in_the_same_run(shapes, imported, home):
    import_features(shapes, imported, "mine")
    arguments = ("multi-attention", shapes, "--features", "mine", "--size", "small")
    with subprocess.Popen(command("train", *arguments, *TINY_RECIPE, "train.epochs=60")) as process:
        while process.poll() is None and not list(home.glob("checkpoints/*/checkpoint.*")):
            time.sleep(0.02)
        process.kill()
    assert process.returncode == -signal.SIGKILL
    [killed] = client().search_runs(client().get_experiment_by_name("reelcap").experiment_id)

    resumed = train_tiny(shapes, "mine", "train.epochs=60")
    assert resumed["run_id"] == killed.info.run_id
    history = client().get_metric_history(resumed["run_id"], "train_loss")
    assert [point.step for point in history].count(1) == 1
    whole = train_tiny(shapes, "mine", "train.epochs=60")
    assert loss_curve(resumed["run_id"]) == pytest.approx(loss_curve(whole["run_id"]), rel=1e-4)
    assert list((home / "checkpoints").iterdir()) == []
