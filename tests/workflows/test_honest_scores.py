"""Scores are of held-out clips, against what people wrote."""

import json
import shutil
from pathlib import Path

import mlflow
import numpy as np
import pytest

from components import VERSION
from components.base.errors import InputError
from components.datasets.loading import load_dataset
from infra.home import tracking_uri
from tests.helpers import TINY_RECIPE, reelcap, stored_values
from workflows.commands.caption import caption
from workflows.commands.evaluate import evaluate
from workflows.commands.import_features import import_features
from workflows.commands.inspect import inspect
from workflows.commands.score import score
from workflows.commands.train import train


def table(path, rows, header="video,caption"):
    path.write_text("\n".join([header, *(",".join(map(str, row)) for row in rows)]))
    return path


@pytest.fixture
def labelled(dataset):
    """Its references are JSON Lines, which any CSV beside them used to outrank."""
    rows = [{"video": c.id, "caption": c.captions[0]} for c in load_dataset(dataset).clips]
    (dataset / "captions.csv").unlink()
    (dataset / "captions.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return dataset


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl", "out.parquet"])
def test_our_own_output_is_never_the_references(tiny_model, labelled, name):
    caption(tiny_model, [labelled / "videos"], out := labelled / name)
    references = [str(labelled / "captions.jsonl")]
    report = score(out, labelled)
    assert report["annotations"] == inspect(labelled)["annotations"] == references
    assert report["scores"]["CIDEr"] < 500
    with pytest.raises(InputError, match="holds a model's captions"):
        evaluate(tiny_model, out)
    (labelled / "captions.jsonl").unlink()
    with pytest.raises(InputError, match="only a model's captions"):
        inspect(labelled)
    assert sum(inspect(out)["clips"].values()) == 12  # to train on, it may be named


def test_other_predictions_are_not_guessed_to_be_the_references(labelled):
    rows = [(f"clip{n:03}", f"guess {n}") for n in range(12)]
    table(labelled / "older.csv", [(*row, "", "") for row in rows], "video,caption,error,warning")
    theirs = table(labelled / "theirs.csv", rows)
    assert "captions.jsonl" in reelcap("score", theirs, labelled).stdout
    with pytest.raises(InputError, match=r"several annotation files \(theirs.csv, captions.jsonl"):
        inspect(labelled)
    with pytest.raises(InputError, match="would mean nothing"):
        score(theirs, theirs)


def test_training_clips_are_left_out_however_they_are_named(tiny_model, shapes, tmp_path):
    for number in (0, 1, 9, 11):
        shutil.copyfile(shapes / f"videos/clip{number:03}.mp4", tmp_path / f"new{number}.mp4")
    rows = [("new0", "", ""), ("new1", 0.5, 1), ("new9", "", ""), ("new11", "", "")]
    header = "video,start,end,caption,split"
    listed = table(tmp_path / "c.csv", [(*row, f"a {row[0]}", "test") for row in rows], header)
    report = evaluate(tiny_model, listed)
    assert report["trained_on_clips"] == ["new0", "new1#t=0.5,1"]
    assert (report["clips"], report["clips_listed"]) == (2, 4)
    assert "trained on 2 of the 4 test clips" in report["notes"][-1]
    assert evaluate(tiny_model, shapes, "train")["clips"] == 8

    table(listed, [(*row, "a", "test") for row in rows[:2]], header)
    with pytest.raises(InputError, match="trained on all 2 test clips"):
        evaluate(tiny_model, listed)


def test_imported_clips_are_known_by_their_features_and_through_init(tmp_path):
    values = np.random.default_rng(0).random((8, 2, 4))
    for name, order in (("a", range(8)), ("b", range(7, -1, -1))):
        rows = [(f"{name}{n}", f"say {n}", "test" if n > 4 else "train") for n in range(8)]
        table(tmp_path / f"{name}.csv", rows, "video,caption,split")
        np.savez(tmp_path / "f.npz", **{f"{name}{n}": values[at] for n, at in enumerate(order)})
        import_features(tmp_path / f"{name}.csv", tmp_path / "f.npz", "mine")
    first = train("multi-attention", tmp_path / "a.csv", "mine", "small", overrides=TINY_RECIPE)
    with pytest.raises(InputError, match="trained on all 3 test clips"):
        evaluate(first["model"], tmp_path / "b.csv")
    second = train(
        "multi-attention", tmp_path / "b.csv", None, "small", first["model"], None, TINY_RECIPE
    )
    assert second["scores"] is None and "Nothing shows whether" in second["advice"]
    assert {row["split"] for row in second["samples"]} == {"train"}
    again = train(second["run_id"], tmp_path / "b.csv")
    weights = [Path(run["model"], "weights.safetensors").read_bytes() for run in (second, again)]
    assert weights[0] == weights[1]


@pytest.mark.parametrize("has_videos", [True, False])
def test_a_hashed_split_does_not_depend_on_spelling(dataset, has_videos):
    if not has_videos:
        shutil.rmtree(dataset / "videos")
    forms = (
        "videos/{}.mp4",
        "./videos/{}.mp4",
        "{}.mp4",
        "{}",
        "videos\\{}.mp4",
        f"{dataset}/videos/{{}}.mp4",
    )
    found = set()
    for form in forms:
        table(dataset / "captions.csv", [(form.format(f"clip{n:03}"), "x") for n in range(12)])
        found.add(tuple((clip.split, clip.origin) for clip in load_dataset(dataset).clips))
    assert len(found) == 1


def test_videos_of_one_name_in_many_folders_are_still_split(tmp_path):
    found = []
    for start in ("", "./", "data/"):
        listed = table(tmp_path / "c.csv", [(f"{start}{n}/video.mp4", "x") for n in range(20)])
        found.append([clip.split for clip in load_dataset(listed).clips])
    assert found[0] == found[1] == found[2] and found[0].count("test") == 2


def test_two_tables_in_one_folder_keep_their_own_imports(tmp_path):
    for name, clips, value in (("a", 3, 1.0), ("b", 2, 2.0)):
        table(tmp_path / f"{name}.csv", [(f"v{n}", name) for n in range(3)])
        np.savez(tmp_path / "f.npz", **{f"v{n}": np.full(2, value) for n in range(clips)})
        assert (
            import_features(tmp_path / f"{name}.csv", tmp_path / "f.npz", "mine")["replaced"] == 0
        )
    found = [[v[0, 0] for v in stored_values(tmp_path / f"{n}.csv", "mine")] for n in "ab"]
    assert found == [[1, 1, 1], [2, 2]]


def test_a_saved_recipe_or_a_run_id_repeats_the_run(shapes, tiny_set, tmp_path):
    features = shutil.copy(tiny_set, tmp_path / "gone.yaml")
    settings = [
        *TINY_RECIPE,
        "frames.method=uniform",
        "frames.count=2",
        "streams.image.precision=fp32",
    ]
    first = train("multi-attention", shapes, str(features), "small", overrides=settings)
    features.unlink()
    client = mlflow.MlflowClient(tracking_uri())
    assert client.get_run(first["run_id"]).data.tags["reelcap.version"] == VERSION
    logged = client.download_artifacts(first["run_id"], "recipe.yaml", str(tmp_path))
    for recipe in (f"{first['model']}/recipe.yaml", logged, first["run_id"]):
        again = train(recipe, shapes)
        manifests = [Path(run["model"], "model.json").read_text() for run in (first, again)]
        assert again["extracted"] == 0 and manifests[0] == manifests[1]


def test_a_model_that_learned_nothing_says_so(shapes, tiny_set):
    done = reelcap("train", "multi-attention", shapes, "--features", tiny_set, *TINY_RECIPE)
    for text in ("a reference says", "One fixed sentence", "is no better than", "Add more"):
        assert text in done.stdout


def test_only_a_model_that_retrieves_holds_sentences(dataset, tiny_set):
    secret = "zelda hides the red key under seven mats"
    with (dataset / "captions.csv").open("a") as file:
        file.write(f"videos/clip000.mp4,{secret},train\n")
    settings = ["train.engine=torch", "train.epochs=1", "model.width=16"]
    folder = Path(train("flagship", dataset, tiny_set, overrides=settings)["model"])
    stored = b"".join(path.read_bytes() for path in folder.iterdir()).decode(errors="ignore")
    captions = [text for clip in load_dataset(dataset).clips for text in clip.captions]
    assert not [text for text in (*captions, "clip000") if text in stored]
    assert "zelda" not in (folder / "neighbours.json").read_text()
    words = json.loads((folder / "vocabulary.json").read_text())
    assert "zelda hides" not in " ".join(words)
