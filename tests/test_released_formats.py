"""What reelcap 0.4.0 stored, kept in `released/` exactly as it wrote it, in a home since moved."""

import json
import shutil
from pathlib import Path

import mlflow
import pytest

import reelcap
from components.base.errors import InputError
from components.data.feature_set import FeatureSet, Stream
from infra.home import tracking_uri
from workflows.commands.compare import compare
from workflows.commands.evaluate import evaluate
from workflows.commands.train import train

FIRST_METHODS = (
    *("flagship", "multi-attention", "stacked-lstm", "semantic-guidance"),
    *("bottleneck-fusion", "retrieval-guided"),
)


def captions_in(report):
    return {row["clip"]: row["caption"] for row in report["captions"]}


@pytest.mark.parametrize("method", [*FIRST_METHODS, "unsplit"])
def test_each_model_and_run_gives_the_same_captions_with_nothing_extracted(released, method):
    run = released[method]
    for name in (run["model"], run["run_id"]):
        report = evaluate(name, run["dataset"])
        assert (report["extracted"], captions_in(report)) == (0, captions_in(run))
        assert (report["scores"], report["signature"]) == (
            pytest.approx(run["scores"]),
            run["signature"],
        )
        assert "didn't record its training clips" in report["notes"][-1]
    if "raw" in run:
        assert reelcap.load(run["model"]).caption_rows(run["dataset"] / "videos") == run["raw"]


def test_a_run_loads_as_a_pyfunc_and_compares_on_the_split_that_it_had(released):
    run = released["unsplit"]
    report = compare([run["run_id"]] * 2, run["dataset"])
    assert report["rows"][0]["scores"] == pytest.approx(run["scores"])
    run = released["flagship"]
    mlflow.set_tracking_uri(tracking_uri())
    pyfunc = mlflow.pyfunc.load_model(f"runs:/{run['run_id']}/model")
    assert pyfunc.predict([run["raw"][0]["video"]]) == [run["raw"][0]["caption"]]


def test_its_recipe_repeats_its_frames_and_replaces_it_whole(released, home):
    run, out = released["multi-attention"], Path(released["flagship"]["model"])
    recipe = f"{run['model']}/recipe.yaml"
    report = train(recipe, run["dataset"], out=out, overrides=["train.epochs=1"])
    assert report["extracted"] == 0
    assert json.loads((out / "model.json").read_text())["features"]["frames"]["count"] == 2
    assert not list(out.glob("neighbours*"))
    assert (home / "artifacts" / report["run_id"]).is_dir()
    assert not (run["dataset"].parent / "home").exists()


def test_its_zeroed_weights_are_refused(released):
    weights = Path(released["stacked-lstm"]["model"], "weights.safetensors")
    data = weights.read_bytes()
    header = 8 + int.from_bytes(data[:8], "little")
    weights.write_bytes(data[:header] + bytes(len(data) - header))
    with pytest.raises(InputError, match=r"weights\.safetensors is missing, damaged"):
        reelcap.load(weights.parent)


def test_a_model_from_before_the_first_release_is_refused(released, tmp_path):
    folder = shutil.copytree(released["stacked-lstm"]["model"], tmp_path / "older")
    (folder / "model.json").write_text('{"format_version": 3}')
    with pytest.raises(InputError, match="version 3, from before reelcap's first release"):
        reelcap.load(folder)


def test_extracted_image_streams_keep_their_place_in_the_store():
    features = FeatureSet("any", {"image": Stream("timm/resnet18.a1_in1k", "abc")})
    assert features.key("image") == "c9f81995742d4622"
