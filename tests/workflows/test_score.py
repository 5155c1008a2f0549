import csv
import json
import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from components.base.errors import InputError
from components.datasets.predictions import read_predictions
from components.io.tables import write_table
from tests.helpers import DATA, needs_data, reelcap, reelcap_json
from workflows.commands.compare import compare
from workflows.commands.score import score

REFERENCES = """video,caption,split
video1,a dog runs on the beach,train
video7,a man is cooking rice,test
video7,someone stirs a pot,test
-4w,two girls dance on a stage,test
007,a cat sleeps,test
"""
CAPTIONS = {"video7": "a man is cooking, slowly", "-4w": "a dog runs on the beach", "007": ""}
RECORDS = [{"image_id": name, "caption": caption} for name, caption in CAPTIONS.items()]


@pytest.fixture
def save(tmp_path):
    def write(name, content):
        text = content if isinstance(content, str) else json.dumps(content)
        (tmp_path / name).write_bytes(text.encode())
        return tmp_path / name

    return write


@pytest.fixture
def references(save):
    return save("references.csv", REFERENCES)


def captions_of(report):
    return {row["clip"]: row["caption"] for row in report["captions"]}


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("p.json", RECORDS),
        ("p.json", {"predictions": [RECORDS[0] | {"image_id": 7.0}, *RECORDS[1:]], "scores": {}}),
        ("p.json", {name: [caption] for name, caption in CAPTIONS.items()}),
        ("p.jsonl", "\ufeff" + "\r\n\r\n".join(map(json.dumps, RECORDS))),
        ("p.CSV", "Run 3\n Image ID ;Caption\n007.mp4;\nvideo7;a man is cooking, slowly\n"
                  "x/-4w.avi;a dog runs on the beach"),
        ("p.txt", "video7\ta man is cooking, slowly\n-4w\ta dog runs on the beach\n007\n"),
        ("p.tsv", "id\tcaption\n" + "\n".join(map("\t".join, CAPTIONS.items()))),
    ],
)  # fmt: skip
def test_every_form_gives_the_same_captions(save, references, name, content):
    assert captions_of(score(save(name, content), references, per_clip=True)) == CAPTIONS


@pytest.mark.parametrize("name", ["p.csv", "p.jsonl"])
def test_what_caption_writes_can_be_scored(references, tmp_path, name):
    rows = [{"video": f"{clip}.mp4", "caption": caption} for clip, caption in CAPTIONS.items()]
    write_table(rows, ("video", "caption", "error"), tmp_path / name)
    assert captions_of(score(tmp_path / name, references, per_clip=True)) == CAPTIONS


@given(st.lists(st.text("ab ,;\"'\n\té日"), min_size=1, max_size=5))
def test_any_caption_survives_each_form(tmp_path_factory, captions):
    folder = tmp_path_factory.mktemp("forms")
    with (folder / "p.csv").open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([("id", "caption"), *enumerate(captions)])
    (folder / "p.json").write_text(json.dumps(dict(enumerate(captions))))
    expected = [(str(number), " ".join(text.split())) for number, text in enumerate(captions)]
    for name in ("p.csv", "p.json"):
        assert [row[:2] for row in read_predictions(folder / name)] == expected


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("p.json", RECORDS[:2], "no caption for 1 of 3 clips: 007"),
        (
            "p.json",
            [*RECORDS, RECORDS[0] | {"image_id": 7}],
            r"repeat an earlier clip: 7 \(entry 4",
        ),
        ("p.json", [*RECORDS, {"image_id": 8, "caption": "x"}], r"unknown clips: 8 \(entry 4"),
        ("p.json", [*RECORDS, {"image_id": 1, "caption": "x"}], r"outside test: 1 .* in train"),
        ("p.json", '{"007": "a", "007": "b"}', "007 is given twice"),
        ("p.json", [{"image_id": 7, "caption": None}], 'entry 1: has no "caption"'),
        ("p.json", [], "holds no predictions"),
        ("p.jsonl", '{"id": 7, "caption": "a"}\n{"id"', r"p.jsonl, line 2"),
        ("p.txt", "video7 a man\n", r"p.txt, line 1: expected a clip's id, one tab"),
        ("p.txt", "video7\n007\n-4w\n", r"p.txt, line 1: expected a clip's id, one tab"),
        ("p.csv", "id,caption\nvideo7,yes, a man\n", r"p.csv, line 2: more cells"),
    ],
)
def test_bad_predictions_are_named(save, references, name, content, message):
    with pytest.raises(InputError, match=message):
        score(save(name, content), references)


def test_the_report(save, references):
    report = score(save("p.json", RECORDS), references, per_clip=True)
    names = ["BLEU-1", "BLEU-2", "BLEU-3", "BLEU-4", "METEOR", "ROUGE-L", "CIDEr"]
    assert list(report["scores"]) == names
    for name, (low, high) in report["intervals"].items():
        assert low <= report["scores"][name] <= high
        assert report["captions"][2][name] == pytest.approx(0)  # the empty caption
    assert report["statistics"]["novel_share"] == pytest.approx(1 / 3)
    assert "meteor:1.5-norm|rouge:L-1.2|cider:D|split:test|clips:3" in report["signature"]


def test_cider_on_one_clip_is_explained_and_not_zero(save, references):
    path = save("p.json", RECORDS[:1])
    report = score(path, references, subset=True)
    assert (report["scores"]["CIDEr"], report["clips"], report["clips_listed"]) == (None, 1, 3)
    assert "CIDEr is undefined" in report["notes"][0]
    assert "undefined" in reelcap("score", path, references, "--subset", "--per-clip").stdout


def test_references_without_splits_are_scored_whole(save):
    plain = save("plain.csv", "video,caption\nvideo7,a man\n-4w,two girls\n007,a cat\n")
    report = score(save("p.json", RECORDS), plain)
    assert (report["split"], report["clips"]) == ("all", 3)


def test_spice_says_what_is_missing(save, references, monkeypatch):
    monkeypatch.setenv("PATH", "")
    with pytest.raises(InputError, match=r"SPICE needs `java`.*stanford-corenlp-3\.6\.0"):
        score(save("p.json", RECORDS), references, spice=True)


def test_compare_tells_a_gain_from_none(save):
    truth = {f"c{n}": f"a thing{n} is doing job{n % 7} today" for n in range(40)}
    source = save("test.csv", "video,caption\n" + "\n".join(map(",".join, truth.items())))
    poor = str(save("poor.json", dict.fromkeys(truth, "a thing is doing job1")))
    good = str(save("good.json", truth))
    first, same, better = compare([poor, poor, good], source)["rows"]
    assert set(same["p_values"].values()) == {1}
    assert max(better["p_values"].values()) < 0.001
    assert better["gains"]["CIDEr"] == better["scores"]["CIDEr"] - first["scores"]["CIDEr"]
    assert 0 < better["gain_intervals"]["CIDEr"][0] < better["gains"]["CIDEr"]
    assert "0.0001" in reelcap("compare", poor, good, "--dataset", source).stdout


@needs_data
@pytest.mark.parametrize(
    ("run", "annotations"),
    [
        ("msrvtt_lstm_1.json", "msrvtt-annotations/test_videodatainfo.json"),
        ("msvd_lstm_1.json", "msvd-sample"),
    ],
)
def test_published_runs_give_their_logged_scores_without_java(run, annotations):
    path = DATA / "predictions" / run
    ours = reelcap_json("score", path, DATA / annotations, env=os.environ | {"PATH": ""})["scores"]
    logged = json.loads(path.read_text())["scores"]
    for name, value in ours.items():
        expected = 100 * logged[name.replace("BLEU", "Bleu").replace("-", "_")]
        assert value == pytest.approx(expected, abs=0.005)
