"""`vlm` as a user runs it: untrained, tuned and swept."""

import json
import shutil
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import yaml
from transformers.integrations import hub_kernels

import reelcap
from components.data.clips import Clip
from components.extractors.chat import load_vision_language
from components.methods.vlm.defaults import defaults_for
from tests import networks
from workflows.features import video_pipeline

QUICK = {"decode.max_words": 5}


def tuning(family, **more):
    settings = {"model.network": getattr(networks, family)(), "train.engine": "torch"}
    return settings | QUICK | {"decode.samples": 4, "model.rank": 2} | more


def captions(result):
    return [row["caption"] for row in result.as_json()]


@pytest.mark.parametrize("family", ["smolvlm", "qwen2_vl", "image_captioner"])
def test_any_model_captions_and_is_scored_with_no_training(family, dataset):
    model = getattr(networks, family)()
    (dataset / "videos" / "broken.mp4").write_text("no video")
    broken, *rows = reelcap.caption(model, dataset / "videos", settings=QUICK).as_json()
    assert "broken.mp4" in broken["error"] and len(rows) == 12
    by_name = {row["video"].rpartition("/")[2]: row["caption"] for row in rows}
    for row in reelcap.evaluate(model, dataset, settings=QUICK).as_json()["captions"]:
        assert row["caption"] == by_name[row["clip"].rpartition("/")[2]] != ""
    [scene] = reelcap.load(model, settings=QUICK).caption_rows(rows[0]["video"], scenes=True)
    assert (scene["start"], scene["caption"]) == (0, rows[0]["caption"])


@pytest.mark.parametrize("family", ["smolvlm", "qwen3_vl"])
def test_a_tuned_model_captions_raw_video_as_it_did_its_stored_tokens(family, shapes, home):
    keyframes = {"frames.method": "ms-ssim", "frames.count": 3, "frames.least": 1}
    keyframes["model.frames_apart"] = is_apart = family == "smolvlm"
    run = reelcap.train("vlm", shapes, settings=tuning(family, **keyframes)).as_json()
    videos = [shapes / row["clip"] for row in run["captions"]]
    assert captions(reelcap.caption(run["run_id"], videos)) == [
        r["caption"] for r in run["captions"]
    ]
    parts = list(home.rglob("features/**/part-*.parquet"))
    kinds = {pq.read_schema(part).field("features").type.value_type.value_type for part in parts}
    assert kinds == {pa.float16()}
    stored = {row["frames"]: row["clips"] for row in reelcap.list_features()}
    assert stored == ({"1 uniform": 8, "≤3 ms-ssim": 4} if is_apart else {"≤3 ms-ssim": 12})
    again = reelcap.train(
        "vlm", shapes, init=run["model"], settings={"train.engine": "torch"} | QUICK
    )
    assert (again.as_json()["extracted"], again.as_json()["cached"]) == (0, 12)
    repeated = reelcap.train(run["model"], shapes).as_json()
    assert repeated["captions"] == run["captions"]


def test_it_trains_on_ray_with_sharded_weights_and_captions_on_ray_data(shapes, monkeypatch):
    sharded = {"train.engine": "deepspeed", "train.workers": 2, "train.zero_stage": 3}
    greedy = {"decode.samples": 0, "train.accumulate": 2}
    greedy |= dict.fromkeys(("train.precision", "decode.precision"), "fp32")
    plain = reelcap.train("vlm", shapes, settings=tuning("smolvlm", **greedy))
    run = reelcap.train("vlm", shapes, settings=tuning("smolvlm", **sharded | greedy))
    expected = reelcap.load(plain.model).caption(shapes / "videos")
    monkeypatch.setattr(video_pipeline, "MOST_VIDEOS_IN_PROCESS", 0)
    assert captions(reelcap.caption(run.model, shapes / "videos")) == expected


def test_similar_clips_vote_through_another_stream_and_no_caption_is_kept(shapes, tiny_set):
    settings = tuning("smolvlm", **{"model.neighbours": 8, "streams.image.count": 2})
    run = reelcap.train("vlm", shapes, features=tiny_set, settings=settings)
    assert json.loads(Path(run.model, "model.json").read_text())["widths"].keys() == {
        "image",
        "tokens",
    }
    assert len(reelcap.load(run.model).caption(shapes / "videos")) == 12
    assert not any(b"to the sound of" in file.read_bytes() for file in Path(run.model).iterdir())


def test_it_learns_from_conversations_and_can_be_asked_another_question(shapes, tmp_path):
    def record(number, prompt):
        turns = [{"from": "human", "value": prompt}, {"from": "gpt", "value": "a shape moves"}]
        return {"video": str(shapes / f"videos/clip00{number}.mp4"), "conversations": turns}

    records = [record(*pair) for pair in enumerate(["Why?", "<video>\nWhat is it?", "What is it?"])]
    (tmp_path / "train.json").write_text(json.dumps(records))
    run = reelcap.train("vlm", tmp_path / "train.json", settings=tuning("smolvlm"))

    def asked(**prompt):
        return reelcap.load(run.model, settings=prompt).caption(shapes / "videos")

    assert asked() == asked(prompt="What is it?") != asked(prompt="Tell me all about the weather.")


def test_a_shipped_study_sweeps_it(shapes):
    settings = tuning("smolvlm", **{"train.epochs": 1})
    del settings["model.rank"], settings["train.engine"]
    assert len(reelcap.sweep("vlm-rank", shapes, settings=settings).table) == 3


def test_a_models_own_code_is_never_run(shapes, tmp_path, monkeypatch):
    monkeypatch.setattr(hub_kernels, "get_kernel_hub", lambda name, **_: pytest.fail(name))
    folder = shutil.copytree(networks.smolvlm(), tmp_path / "model")
    (folder / "evil.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    config = json.loads((folder / "config.json").read_text())
    config["auto_map"] = dict.fromkeys(["AutoConfig", "AutoModelForImageTextToText"], "evil.Evil")
    config["attn_implementation"] = "kernels-community/flash-attn3"
    (folder / "config.json").write_text(json.dumps(config))
    assert len(reelcap.load(folder, settings=QUICK).caption(shapes / "videos/clip000.mp4")) == 1
    assert not load_vision_language(folder).use_kernels
    (folder / "config.json").write_text(json.dumps(config | {"model_type": "evil"}))
    with pytest.raises(reelcap.InputError, match="never runs a model's own code"):
        reelcap.caption(folder, shapes / "videos")
    assert not (tmp_path / "ran").exists()


def test_what_cannot_apply_is_refused(shapes):
    for settings, message in (
        ({"style": "long"}, "'short' or 'detailed'"),
        ({"train.epochs": 2}, "isn't being trained"),
    ):
        with pytest.raises(reelcap.InputError, match=message):
            reelcap.load("vlm", settings=settings)
    with pytest.raises(reelcap.InputError, match="can't be tuned, since it has no chat template"):
        reelcap.train("vlm", shapes, settings=tuning("image_captioner"))
    with pytest.raises(reelcap.InputError, match="zero_stage of up to 2"):
        reelcap.train("flagship", shapes, settings={"train.zero_stage": 3})


def test_the_defaults_suit_the_dataset_and_yield_to_the_user(shapes, tmp_path):
    def suited(clips, captions, words):
        return defaults_for([Clip("id", None, "train", ("word " * words,) * captions)] * clips)

    few, many, long = suited(50, 1, 8), suited(600, 20, 8), suited(600, 20, 100)
    assert few["train"]["epochs"] > many["train"]["epochs"] == 1
    assert (few["features"], many["features"], long["features"]) == ("vlm", "vlm-voting", "vlm")
    assert few["model"] | {"frames_apart": True} == many["model"]
    assert few["model"] == {"neighbours": None} != long["model"]
    assert "samples" not in long["decode"] and long["decode"]["max_words"] > 100
    own = {"method": "vlm", "train": {"epochs": 1, "engine": "torch"}, "decode": {"beam": 2}}
    (recipe := tmp_path / "own.yaml").write_text(yaml.safe_dump(own))
    run = reelcap.train(recipe, shapes, settings={"model.network": networks.smolvlm()} | QUICK)
    used = yaml.safe_load(Path(run.model, "recipe.yaml").read_text())
    assert (used["train"]["epochs"], used["decode"]["samples"]) == (1, 0)
