"""From a folder and a spreadsheet to subtitles."""

import csv
import itertools
import shutil

import pyarrow.parquet as pq
import pytest
import transformers

from components.base.errors import InputError
from components.data.feature_set import FeatureSet, Stream
from components.data.frame_rule import FrameRule
from components.datasets.loading import load_dataset
from components.extractors.stages import FrameStage, VideoJob
from components.io.tables import write_table
from components.media.encode import write_video
from infra.stores import feature_store
from tests import networks
from tests.helpers import TINY_RECIPE, reelcap_json, scene
from tests.videos import encoded, ffmpeg
from workflows.commands.caption import caption
from workflows.commands.extract import extract
from workflows.commands.train import train

SAID = ("café à l'été", "кошка спит", "一只猫")


def test_segments_of_a_long_video_train_a_model_that_writes_subtitles(tmp_path, tiny_set):
    (folder := tmp_path / "footage").mkdir()
    write_video(video := folder / "long film.mp4", [scene(n // 20) for n in range(60)], 10)
    rows = [f"long film;0:0{2 * n};{2 * n + 1},9;{text};Training" for n, text in enumerate(SAID)]
    (folder / "notes.csv").write_text(
        "\n".join(["My notes", "Video;Start;End;Caption;Split", *rows])
    )
    settings = (*TINY_RECIPE, "train.epochs=150", "train.learning_rate=0.01", "model.dropout=0")
    model = train("multi-attention", folder, tiny_set, "small", overrides=settings)["model"]

    rows = reelcap_json("caption", model, video, "--scenes", "--out", tmp_path / "a.srt")
    assert [(r["start"], r["end"], r["caption"]) for r in rows] == [
        (2 * n, 2 * n + 2, t) for n, t in enumerate(SAID)
    ]
    assert caption(model, [video], tmp_path / "a.vtt") == rows
    for name in ("a.srt", "a.vtt"):
        read_back = ffmpeg("-i {path} -f srt -", path=tmp_path / name).decode()
        assert f"2\n00:00:02,000 --> 00:00:04,000\n{SAID[1]}\n" in read_back

    (folder / "broken.mp4").write_text("no video")
    short = ["scenes.shortest_seconds=0.5", "scenes.longest_seconds=1"]
    joined = caption(model, [video], None, short, scenes=True)
    assert [(r["start"], r["end"]) for r in joined] == [(0, 2), (2, 4), (4, 6)]
    short.append("scenes.join=false")
    failed, *rows = caption(model, [folder], tmp_path / "a.parquet", short, scenes=True)
    assert "broken.mp4" in failed["error"] and len(rows) == 6
    assert pq.read_table(tmp_path / "a.parquet")["start"].to_pylist() == [None, *range(6)]
    with pytest.raises(InputError, match="one video's subtitles"):
        caption(model, [folder], tmp_path / "b.srt")


@pytest.mark.parametrize("suffix", [".srt", ".vtt"])
def test_a_caption_stays_text_in_subtitles(tmp_path, suffix):
    text = "<i>a</i> {\\an8} & b\n\n00:00:09,000 --> 00:00:10,000"
    write_table(
        [{"start": 3599.9996, "end": 3601.5, "caption": text}], {}, path := tmp_path / f"a{suffix}"
    )
    [cue] = [
        line
        for line in ffmpeg("-i {p} -f ass -", p=path).decode().splitlines()
        if "Dialogue" in line
    ]
    assert "1:00:00.00,1:00:01.50" in cue and "<i>a</i>" in cue.replace("\u2060", "")
    assert "{\\i1}" not in cue and ",,{\\an8}" not in cue


def test_a_caption_is_no_formula(tmp_path):
    write_table(
        [{"caption": " =1+1", "start": 1.5}], {"caption": str, "start": float}, tmp_path / "a.csv"
    )
    assert list(csv.reader((tmp_path / "a.csv").read_text().splitlines()))[1] == ["' =1+1", "1.5"]


def test_a_cut_off_video_is_used_and_reported(dataset, tiny_set):
    path = dataset / "videos/clip002.mp4"
    ffmpeg("-f lavfi -i testsrc2=d=4 -movflags +faststart {out}", out=path)
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    report = extract(dataset, tiny_set)
    assert (report["extracted"], report["failed"]) == (12, 0)
    assert report["warnings"][0].startswith(f"{path} has") and "cut off" in report["warnings"][0]


def test_training_refuses_a_copy_in_another_split(dataset, tiny_set):
    first = {
        split: next(own).video
        for split, own in itertools.groupby(load_dataset(dataset).clips, lambda c: c.split)
    }
    shutil.copy(first["train"], first["test"])
    assert "are the same file" in reelcap_json("inspect", dataset)["problems"][0]
    with pytest.raises(InputError, match="are the same file"):
        train("multi-attention", dataset, tiny_set)


def test_a_store_from_before_the_first_release_is_refused(dataset, tiny_set, monkeypatch):
    with monkeypatch.context() as older:
        older.setattr(feature_store, "FORMAT_VERSION", 2)
        older.setattr(feature_store, "READABLE_VERSIONS", range(2, 3))
        extract(dataset, tiny_set)
    with pytest.raises(InputError, match=r"part-.*version 2, from before reelcap's first release"):
        extract(dataset, tiny_set)


def test_only_a_network_that_keeps_the_aspect_gets_stretched_pixels(tmp_path, tiny_network):
    transformers.SiglipImageProcessor(**networks.SQUARE).save_pretrained(
        squeezing := tmp_path / "n"
    )
    transformers.SiglipVisionModel(
        transformers.SiglipVisionConfig(**networks.VISION)
    ).save_pretrained(squeezing)
    streams = {"squeezes": Stream(str(squeezing)), "crops": Stream(str(tiny_network))}
    stage = FrameStage.for_features(FeatureSet("both", streams, FrameRule("uniform", 1)))
    videos = [encoded(tmp_path / f"{n}.mkv", f"-vf setsar={n} -c:v ffv1") for n in (1, 2)]
    square, wide = (job.inputs for job in stage([VideoJob(v, (*streams,)) for v in videos]))
    assert (square["squeezes"].values == wide["squeezes"].values).all()
    assert abs(square["crops"].values - wide["crops"].values).mean() > 0.05
