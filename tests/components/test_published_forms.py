"""Annotations as their publishers lay them out: read right, or refused, and never guessed."""

import csv
import datetime
import io
import json

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from components.base.errors import InputError
from components.datasets.formats import delimited, documents
from components.datasets.leaks import find_leaks
from components.datasets.list_cells import with_lists
from components.datasets.loading import load_dataset
from components.datasets.predictions import read_predictions
from components.datasets.video_names import plain_path, plain_paths
from components.media.encode import write_video
from tests.helpers import DATA, needs_data, scene
from workflows.commands.inspect import inspect
from workflows.commands.score import score


@pytest.fixture
def folder(tmp_path):
    def write(files):
        for name, content in files.items():
            (path := tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            if name.endswith(".parquet"):
                pq.write_table(pa.Table.from_pylist(content), path)
            elif name.endswith(".xlsx"):
                workbook(content).save(path)
            elif name.endswith(".jsonl"):
                path.write_text("\n".join(map(json.dumps, content)))
            else:
                text = content if isinstance(content, str) else json.dumps(content)
                path.write_text(text or name)  # so that no two videos are the same file
        return tmp_path / "set.yaml" if "set.yaml" in files else tmp_path

    return write


def workbook(sheets):
    (book := openpyxl.Workbook()).remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    return book


def as_csv(*rows):
    csv.writer(text := io.StringIO()).writerows(rows)
    return text.getvalue()


def captions(source):
    return {clip.id: clip.captions for clip in load_dataset(source).clips}


def splits(source):
    return {clip.id: clip.split for clip in load_dataset(source).clips}


def timed(header, first="1.5,4", second="6,75"):
    return {"c.csv": f"video,caption,{header}\na,one,{first}\na,two,{second}\n"}


PAIRS, TEXTS = [[1.5, 4], [6, 75]], ["one", "two"]
EVENTS = [{"segment": pair, "sentence": text} for pair, text in zip(PAIRS, TEXTS, strict=True)]
NESTED = [{"video": "a", "duration": 80, "events": EVENTS, "objects": [{"id": 9, "length": 1}]}]
HEADER = ("video", "caption", "start", "end")


@pytest.mark.parametrize(
    "files",
    [
        *map(timed, ("Start (s),End (s)", "start_sec,end_sec", "startTime,endTime", "begin,stop")),
        *map(timed, ("from,to", "Start_timestamp,End_timestamp", "time_start,time_end")),
        timed("start,duration", "1.5,2.5", "6,69"),
        timed("start,end,duration", "1.5,4,80", "6,75,80"),
        timed("start_ms,end_ms", "1500,4000", "6000,75000"),
        timed("timestamp", '"[1.5, 4]"', "0:06 - 1:15"),
        timed("time", '"(1.5, 4)"', "[ 6. 75.]"),
        timed("f0,f1", "3,8", "12,150")
        | {"set.yaml": "annotations: c.csv\ncolumns: {start: f0, end: f1}\ntime_unit: 0.5"},
        {"c.csv": as_csv(("videoID", "timestamp", "caption"), ("a", PAIRS, TEXTS))},
        {"c.csv": as_csv(HEADER, ("a", "['one' 'two']", [1.5, 6], ["0:04", "1:15"]))},
        {"c.json": {"a": {"duration": 80, "timestamps": PAIRS, "sentences": TEXTS}}},
        {"c.json": {"a": EVENTS}},
        {"c.json": {"version": "1", "database": {"a": {"annotations": EVENTS}}}},
        {"c.json": {"about": "x", "whatever": NESTED}},
        {"c.json": dict(zip(HEADER, (["a", "a"], TEXTS, [1.5, 6], [4, 75]), strict=True))},
        {"c.jsonl": NESTED},
        {"c.parquet": [NESTED[0] | {"video": {"bytes": b"\xff", "path": "a"}}]},
        {
            "c.json": {
                "x": {
                    "y": [
                        {"of": {"n": "a"}, "z": [{"at": p, "say": t}]}
                        for p, t in zip(PAIRS, TEXTS, strict=True)
                    ]
                }
            },
            "set.yaml": "annotations: c.json\nrows: x.y\n"
            "columns: {video: of.n, caption: z.say, times: z.at}",
        },
        {
            "c.xlsx": {
                "Notes": [["Read me"]],
                "Clips": [
                    ["Title"],
                    [],
                    HEADER,
                    ("a", "one", 1.5, 4),
                    ("a", "two", 6, datetime.time(0, 1, 15)),
                ],
            }
        },
    ],
)
def test_segments_however_they_are_written(folder, files):
    source = folder(files | {"a.mp4": ""})
    assert captions(source) == {"a#t=1.5,4": ("one",), "a#t=6,75": ("two",)}
    assert load_dataset(source).problems == ()


def turns(*said, keys=("from", "value"), speakers=("human", "gpt")):
    return [dict(zip(keys, (speakers[n % 2], text), strict=True)) for n, text in enumerate(said)]


@pytest.mark.parametrize(
    "files",
    [
        {"c.csv": "video,caption,caption2,caption3\na,one,,two\nb,three,,\n"},
        {"c.csv": "video;Caption 1;Caption 2\na;one;two\nb;three;\n"},
        {"c.csv": as_csv(("video", "captions"), ("a", TEXTS), ("b", '["three"]'))},
        {"c.txt": "video\tcaption\r\na\tone\r\na\ttwo\r\nb\tthree\r\n", "README.txt": "Hello."},
        {
            "c.jsonl": [
                {"video_id": "a", "gold_caption": TEXTS},
                {"video_id": "b", "gold_caption": ["three"]},
            ]
        },
        {"c.jsonl": [{"video": "a", "caption": TEXTS}, {"file_name": "b", "text": "three"}]},
        {"c.csv": "videoid,name,page_dir\na,one,1\na,two,1\nb,three,1\n"},
        {
            "c.json": [
                {"video": "a", "conversations": turns("?", "one", "!", "two")},
                {"video": "b", "conversations": turns("?", "three")},
            ]
        },
        {
            "c-0-of-2.parquet": [{"video": "a", "text": TEXTS}],
            "c-1-of-2.parquet": [{"video": "b", "text": ["three"]}],
        },
        {
            "c.csv": "x,y,words,lang\na,,one,en\na,,two,EN\na,,uno,es\n,b,three,en\n",
            "set.yaml": "annotations: c.csv\ncolumns: {video: '{x}{y}', caption: words}\n"
            "only: {lang: en}",
        },
    ],
)
def test_several_captions_however_they_are_written(folder, files):
    source = folder(files | {"a.mp4": "", "b.mp4": ""})
    assert captions(source) == {"a": ("one", "two"), "b": ("three",)}
    assert load_dataset(source).problems == ()


PLAIN = "video,caption\na,x\nb,y\n"
A, B = ([{"video": name, "caption": name}] for name in "ab")


@pytest.mark.parametrize(
    ("files", "origin"),
    [
        ({"c.csv": "video,caption,set\na,x,Training\nb,y,test_1\n"}, "the column set"),
        ({"c.csv": "video,caption,usage\na,x,train\nb,y,test\n"}, "the column usage"),
        ({"c.json": {"train": A, "test": B}}, "the keys"),
        (
            {"c.xlsx": {"Train": [HEADER[:2], ["a", "x"]], "Test": [HEADER[:2], ["b", "y"]]}},
            "sheets",
        ),
        ({"my_train.jsonl": A, "my_test.json": B}, "names"),
        ({"train/metadata.csv": "file_name,text\na,x", "test/metadata.jsonl": B}, "files' folders"),
        ({"d/train/metadata.jsonl": A, "d/test/metadata.jsonl": B}, "files' folders"),
        ({"c.csv": PLAIN, "v/train/a.mp4": "", "v/test/b.mp4": ""}, "videos' folders"),
        ({"c.csv": PLAIN, "train_list.txt": "a.mp4 3\n", "testlist01.txt": "v/b\n"}, "train_list"),
        ({"c.csv": PLAIN, "splits/test.csv": "video_id\nb\n"}, "other clips for training"),
        ({"c.json": A + B, "train_ids.json": ["a"], "test_ids.json": ["b"]}, "train_ids.json"),
        ({"c.csv": PLAIN, "splits.json": {"train": ["a"], "test": ["b"]}}, "splits.json"),
        ({"c.csv": PLAIN, "splits.json": {"a": "train", "b": "test"}}, "splits.json"),
        ({"c.csv": PLAIN, "split.csv": "video,split\na,train\nb,test"}, "split.csv"),
        (
            {"1.json": A, "2.json": B, "set.yaml": "annotations: {train: 1.json, test: 2.json}"},
            "YAML",
        ),
        (
            {
                "val.csv": PLAIN,
                "held": "b",
                "set.yaml": "annotations: val.csv\nsplits: {test: held}",
            },
            "held",
        ),
    ],
)
def test_splits_wherever_they_are_kept(folder, files, origin):
    assert splits(source := folder(files)) == {"a": "train", "b": "test"}
    assert origin in inspect(source)["splits_from"]


@pytest.mark.parametrize(
    "files",
    [
        {"c.csv": PLAIN, "pred_test.txt": "a\tsome words\n"},
        {"c.csv": PLAIN, "to_split.txt": "a\nb\n"},
        {"c.csv": PLAIN, "train/a.mp4": "", "car/b.mp4": ""},
        {"c.json": {"train": ["a train passes"], "car": ["a car passes"]}},
        {"c_test.csv": PLAIN, "set.yaml": "annotations: c_test.csv\nsplits: hashed"},
    ],
)
def test_what_only_looks_like_a_split_is_none(folder, files):
    dataset = load_dataset(folder(files))
    assert len(dataset.clips) == 2 and not dataset.has_splits


def test_a_model_of_the_first_release_keeps_the_split_that_it_had(folder):
    source = folder({"c_test.csv": "video,caption,set\ntest/a,x,test\n"})
    assert not load_dataset(source, split_as_spelled=True).has_splits


def test_each_folder_of_a_videofolder_has_its_own_videos(folder):
    row = [{"file_name": "0.mp4", "text": "x"}]
    files = {
        f"{s}/{n}": c
        for s in ("train", "test")
        for n, c in (("metadata.jsonl", row), ("0.mp4", ""))
    }
    dataset = load_dataset(folder(files))
    assert {c.id: c.video.parent.name for c in dataset.clips if c.split in c.id} == {
        "train/0.mp4": "train",
        "test/0.mp4": "test",
    }
    assert not find_leaks(dataset)


@pytest.mark.parametrize("where", ["train/{}.txt", "train/{}.mp4.txt", "words/{}.txt"])
def test_sidecars(folder, where):
    files = {"train/a.mp4": "", "train/a.json": {}, "train/b.mp4": "", "train/b.json": {}}
    source = folder(files | {where.format("a"): "\ufeffTwo\r\nlines.\n", "notes.txt": "no"})
    dataset = load_dataset(source)
    assert [(c.id, c.split, c.captions) for c in dataset.clips] == [
        ("train/a.mp4", "train", ("Two lines.",))
    ]
    assert dataset.problems == ("1 videos have no caption: train/b.mp4.",)


def test_conversations_keep_their_prompts(folder):
    parts = [{"type": "video", "video": "b"}, {"type": "text", "text": "How?"}]
    chat = {"keys": ("role", "content"), "speakers": ("user", "assistant")}
    files = {
        "train.json": [
            {"video": "a", "conversations": turns("<image>\nWhat?", "one", "Why?", "two")},
            {"image": "p.jpg", "conversations": turns("What?", "a picture")},
        ],
        "val.json": [{"messages": turns(parts, "three", **chat)}],
        "test.json": [{"videos": ["c"], "messages": turns("<video>Who?", "four", **chat)}],
    }
    dataset = load_dataset(folder(files))
    prompts = {clip.id: clip.prompts for clip in dataset.clips}
    assert prompts == {"a": ("What?", "Why?"), "b": ("How?",), "c": ("Who?",)}
    assert "entry 2: it has no video" in dataset.warnings[0]


@pytest.mark.parametrize(
    ("files", "warning"),
    [
        (
            timed("start,end", "1,4", "9.29,8.71"),
            "line 3: the end is not after the start (9.29-8.71",
        ),
        (timed("start,end", "1,4", "soon,8"), "line 3: the start is 'soon'"),
        (
            {
                "c.json": {
                    "a": {"timestamps": PAIRS, "sentences": ["x"] * 3},
                    "b": {"sentences": "y"},
                }
            },
            "'a': its lists",
        ),
        (timed("start_frame,stop_frame"), "'start_frame' looks like a time"),
        (timed("timestamp", "3", "8"), "'timestamp' looks like a time"),
        (timed("fold", "1", "2"), "'fold' looks like a split"),
        (timed("long_caption", "x y", "z"), "'long_caption' looks like a caption"),
        (
            {"c.csv": PLAIN, "train.txt": "a\n"},
            "1 videos are in no list of a split, and are left out: b",
        ),
        ({"c.csv": PLAIN, "test_ids.txt": "17\n"}, "test_ids.txt looks like a list"),
        ({"train.csv": PLAIN, "other_test.csv": PLAIN}, "other_test.csv: not read"),
    ],
)
def test_what_is_left_out_or_ignored_is_named(folder, files, warning):
    assert warning in inspect(folder(files))["problems"][0]


def test_a_column_that_the_yaml_ignores_is_no_problem(folder):
    files = timed("fold", "1", "2") | {"set.yaml": "annotations: c.csv\nignore: [fold]"}
    [reading] = (report := inspect(folder(files | {"a.mp4": ""})))["readings"]
    assert reading["columns"] == {"video": ["video"], "caption": ["caption"]}
    assert (reading["ignored"], report["problems"]) == (["fold"], [])


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"c.csv": "video,short_caption,long_caption\na,x,y z"}, "caption: long_caption"),
        ({"c.json": {"note": "x", "p": {"q": 1}, "r": {"q": 2}}}, "keys 'note', 'p', 'r'"),
        ({"c.csv": 'video,caption\na.mp4,"big\nb.mp4,dog\nc.mp4,5"\n'}, "line 2: a quote opens"),
        ({"c.json": [{"video": "a", "description": "x", "times": PAIRS}]}, "differ in length"),
        (
            {"c.csv": PLAIN + "c,z", "train/a.mp4": "", "test/b.mp4": "", "c.mp4": ""},
            "in no folder",
        ),
        ({"train_7k.json": A, "train_9k.json": A + B}, "mostly the same captions"),
        ({"c.xlsx": {"One": [HEADER, ["a", "x"]], "Two": [HEADER, ["b", "y"]]}}, "several tables"),
        (
            {"c.csv": PLAIN, "set.yaml": "annotations: c.csv\ncolumns: {caption: captoin}"},
            "Did you mean",
        ),
    ],
)
def test_what_is_ambiguous_is_refused(folder, files, message):
    with pytest.raises(InputError, match=message):
        load_dataset(folder(files))


def test_the_yaml_that_a_refusal_gives_reads_the_file(folder):
    source = folder({"c.json": [{"n": 1, "of": {"where": "a.mp4"}, "what's up": "a dog runs"}]})
    with pytest.raises(InputError, match=r"'n', 'of\.where'") as refusal:
        load_dataset(source)
    source = folder({"set.yaml": str(refusal.value).partition("\n")[2]})
    assert captions(source) == {"a.mp4": ("a dog runs",)}


def test_a_list_that_holds_out_a_training_clip_is_a_leak(folder):
    [leak] = find_leaks(load_dataset(folder({"train.csv": PLAIN, "val_ids.txt": "b"})))
    assert leak.startswith("b is in train")


def test_a_stray_quote_between_tabs_is_a_character(folder):
    source = folder({"c.tsv": 'video\tcaption\na\t"big sign\nb\ta dog\nc\ta screen of 5"\n'})
    assert captions(source) == {"a": ('"big sign',), "b": ("a dog",), "c": ('a screen of 5"',)}


def test_the_videos_lengths_tell_whether_they_are_cut_already(folder, tmp_path):
    def read(first, second):
        return load_dataset(
            folder({"c.csv": f"video,caption,start,end\na,x,{first}\nb,y,{second}"})
        )

    for name in "ab":
        write_video(tmp_path / f"{name}.mp4", [scene(0)] * 20, 2)
    cut = read("221.7,231.9", "3.5,13.4")
    assert [clip.span for clip in cut.clips] == [None, None] and cut.readings[0].is_cut
    assert [clip.span for clip in read("2,5", "0,10.2").clips] == [(2, 5), (0, 10.2)]
    assert "time_unit" in read("2000,5000", "3000,4000").warnings[0]
    with pytest.raises(InputError, match=r"as if it were cut already\. But"):
        read("221.7,231.9", "2,5")


def test_a_videos_only_segment_is_scored_under_the_videos_name(folder):
    source = folder({"c.csv": "video,caption,start,end\na.mp4,a dog,3,9", "p.txt": "a\ta dog"})
    assert score(source / "p.txt", source)["scores"]["BLEU-1"] == pytest.approx(100)


def test_results_are_scored_against_their_segments(folder):
    near = [
        {"sentence": "one", "timestamp": [1.5000001, 3.9999998]},
        EVENTS[1] | {"timestamp": PAIRS[1]},
    ]
    del near[1]["segment"]
    results = {"version": "1", "external_data": {"used": False}, "results": {"a": near}}
    source = folder({"val_1.json": {"a": EVENTS}, "results.json": results})
    assert score(source / "results.json", source)["scores"]["BLEU-1"] == pytest.approx(100)
    assert inspect(source)["clips"]["val"] == 2


@pytest.mark.parametrize("name", ["c.csv", "c.jsonl"])
def test_a_long_file_is_the_same_in_blocks(folder, monkeypatch, name):
    rows = [(f"v{n % 5}.mp4", "two\nlines" if n == 1 else f"c{n}" * (n != 9)) for n in range(12)]
    content = [dict(zip(HEADER, row, strict=False)) for row in rows]
    source = folder({name: as_csv(HEADER[:2], *rows) if "csv" in name else content})
    whole = load_dataset(source)
    for module in (delimited, documents):
        monkeypatch.setattr(module, "BLOCK_ROWS", 4)
    assert load_dataset(source) == whole
    assert f"line {12 if 'csv' in name else 10}" in whole.problems[1]


@given(st.lists(st.text(st.characters(codec="utf-8"))))
def test_any_list_survives_a_cell(texts):
    assert with_lists([repr(texts), json.dumps(texts)]) == [texts, texts]


@given(st.lists(st.lists(st.sampled_from(["a", ".", "/", ".MP4", "e\u0301", "\n"]), min_size=1)))
def test_names_are_made_plain_alike_one_by_one_and_all_at_once(parts):
    names = list(map("".join, parts))
    assert plain_paths(names) == list(map(plain_path, names))


KEYS = ("video", "caption", "start", "end", "timestamps", "split", "train", "videos", "id")
KEYS += ("annotations", "sentences", "video_id", "conversations", "from", "value")
JSON = st.recursive(
    st.sampled_from([None, 1, 2.5, True, "", "a.mp4", "train", "[1, 2]", "a dog"]),
    lambda own: st.lists(own, max_size=3) | st.dictionaries(st.sampled_from(KEYS), own, max_size=4),
)


@given(JSON)
def test_any_json_is_read_or_refused(tmp_path_factory, document):
    (path := tmp_path_factory.mktemp("any") / "c.json").write_text(json.dumps(document))
    for read in (
        lambda: [c.id for c in load_dataset(path).clips],
        lambda: [p.name for p in read_predictions(path)],
    ):
        try:
            names = read()
        except InputError as error:
            names = [str(error)] if "c.json" in str(error) else []
        assert names and all(isinstance(name, str) for name in names)


@needs_data
@pytest.mark.parametrize(
    ("name", "clips", "sentences", "segments"),
    [
        ("anet-bad-times", (3, 2, 0), 5, 5),
        ("anet-folder", (2, 3, 0), 5, 5),
        ("anet-results", (0, 4, 0), 4, 4),
        ("jsfusion", (0, 0, 10), 10, 0),
        ("llava", (3, 0, 0), 3, 0),
        ("mplug", (2, 0, 2), 8, 0),
        ("msrvtt-hf-times", (0, 0, 4), 4, 0),
        ("panda70m", (0, 0, 9), 9, 9),
        ("sidecar", (1, 1, 1), 3, 0),
        ("videofolder-root", (6, 0, 4), 10, 0),
        ("videofolder-splits", (4, 0, 2), 6, 0),
        ("videofolder-splits/both.yaml", (4, 0, 2), 6, 0),
        ("webvid", (0, 3, 0), 3, 0),
        ("youcook2", (4, 2, 0), 6, 6),
    ],
)
def test_published_layouts(name, clips, sentences, segments):
    dataset = load_dataset(DATA / "published-forms" / name)
    assert tuple(len(dataset.split(split)) for split in ("train", "val", "test")) == clips
    assert sum(len(clip.captions) for clip in dataset.clips) == sentences
    assert sum(clip.span is not None for clip in dataset.clips) == segments
    assert bool(dataset.problems) == (name in ("anet-bad-times", "anet-results"))
