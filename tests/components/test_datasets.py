import csv
import json
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from components.base.errors import InputError
from components.data.clips import Clip, Dataset
from components.datasets.loading import load_dataset
from components.datasets.splitting import cross_validation_fold, seeded_split
from tests.helpers import DATA, needs_data

CLEAN = 'video,caption,split\n007.mp4,a dog,train\n007.mp4,"yes, a dog",train\n-4w.mp4,été,val\n'


@pytest.fixture
def folder(tmp_path):
    def write(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(
                content if isinstance(content, bytes) else content.encode()
            )
        return tmp_path

    return write


def table(source):
    return [(c.video and c.video.name, c.split, c.captions) for c in load_dataset(source).clips]


def msrvtt(*rows):
    return json.dumps({
        "videos": [{"video_id": clip, "split": split} for clip, split, _ in rows],
        "sentences": [{"video_id": clip, "caption": caption} for clip, _, caption in rows],
    })  # fmt: skip


def test_msrvtt_files_are_joined(folder):
    source = folder({
        "train_videodatainfo.json": msrvtt(("video0", "train", "a"), ("video1", "validate", "b")),
        "test_videodatainfo.json": msrvtt(("video2", "test", "c")),
        "TrainValVideo/video1.mp4": "",
    })  # fmt: skip
    assert table(source) == [
        (None, "test", ("c",)),
        (None, "train", ("a",)),
        ("video1.mp4", "val", ("b",)),
    ]
    assert load_dataset(source).problems == ("2 of 3 videos are missing: video2, video0.",)


def test_msvd_videos_are_found_by_either_name(folder):
    source = folder({
        "sents_train_lc_nopunc.txt": "vid1\ta cat\r\n\r\nvid1\ta pet\r\n",
        "sents_val_lc_nopunc.txt": "vid2 a dog",
        "youtube_mapping.txt": "-4w_5_15 vid1\nabc_1_2 vid2\n",
        "clips/-4w_5_15.avi": "",
        "clips/vid2.avi": "",
    })  # fmt: skip
    assert table(source) == [
        ("-4w_5_15.avi", "train", ("a cat", "a pet")),
        ("vid2.avi", "val", ("a dog",)),
    ]


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        "My captions\n\n" + CLEAN + ",,\n\n",
        CLEAN.replace("video,caption,split", " Video , CAPTION,Split ").replace("val", " Dev"),
        CLEAN.replace(".mp4", "", 1),
        CLEAN.replace("été", "\x1b[32mété\x1b[0m\x00"),
        CLEAN.replace("007.mp4", "videos\\007.mp4"),
        "split;video;caption\ntrain;007;a dog\ntrain;007;yes, a dog\nvalidation;-4w;été",
    ],
)
def test_a_csv_as_people_save_it(folder, text):
    source = folder({"captions.csv": text, "videos/007.mp4": "", "videos/-4w.mp4": ""})
    assert table(source) == [
        ("007.mp4", "train", ("a dog", "yes, a dog")),
        ("-4w.mp4", "val", ("été",)),
    ]


@given(
    captions=st.lists(st.text("ab ,;\"'\n\té日", min_size=1).filter(str.strip), min_size=1),
    delimiter=st.sampled_from(",;\t"),
)
def test_any_caption_survives_a_csv(tmp_path_factory, captions, delimiter):
    path = tmp_path_factory.mktemp("csv") / "captions.csv"
    with path.open("w", encoding="utf-8", newline="") as file:
        rows = [("video", "caption"), *(("a.mp4", caption) for caption in captions)]
        csv.writer(file, delimiter=delimiter).writerows(rows)
    assert table(path)[0][2] == tuple(" ".join(caption.split()) for caption in captions)


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"c.csv": "video,caption\na,yes, a dog\n"}, r"c.csv, line 2: more cells"),
        ({"c.csv": 'video,caption\na,x\nb,"open\nc,y\n'}, r"c.csv, line 3: .*quotes"),
        ({"c.csv": "video,caption,split\na,x,trian\n"}, r"line 2: the split is 'trian'"),
        ({"c.csv": "video,caption,split\na,x,train\nb,y,\n"}, r"line 3: b has no split"),
        ({"c.csv": "video,caption\n,x\n"}, r"line 2: the video is empty"),
        ({"c.csv": "thing,text\na,x\n"}, r"c.csv has .* 'thing', 'text', .* which is the video"),
        ({"c.csv": "video,caption\n"}, r"holds no captions"),
        ({"c.csv": "video,caption\na,é".encode("cp1252")}, r"line 2: not UTF-8"),
        ({"c.csv": "video,caption\na,x", "1/a.mp4": "", "2/a.mp4": ""}, r"1/a.mp4, 2/a.mp4"),
        ({"c.csv": CLEAN, "predictions.csv": CLEAN}, r"several annotation files"),
        ({"c.json": '{"videos": [}'}, r"c.json, line 1, column 13"),
        ({"c.json": '{"videos": [{}], "sentences": []}'}, r'videos\[0\]: "video_id"'),
        ({"sents_train.txt": "vid1\ta\nand more\n"}, r"line 2: starts with 'and'"),
        ({"sents_train.txt": "vid1\ta\tchecked\n"}, r"line 1: has a third column"),
        ({"a.mp4": ""}, r"holds no annotation file"),
    ],
)
def test_bad_input_names_the_place(folder, files, message):
    with pytest.raises(InputError, match=message):
        load_dataset(folder(files))


def test_the_same_name_in_two_folders_is_two_clips(folder):
    source = folder({"c.csv": "video,caption\n1/a,x\n2/a,y\n3/a,z", "1/a.mp4": "", "2/a.mp4": ""})
    videos = [clip.video for clip in load_dataset(source).clips]
    assert videos == [source / "1/a.mp4", source / "2/a.mp4", None]


def test_one_video_in_two_splits_is_a_leak_however_it_is_spelled(folder):
    source = folder({"c.csv": "video,caption,split\na.mp4,x,train\nv/a,y,test", "v/a.mp4": ""})
    [leak] = load_dataset(source).doubled
    assert "line 2" in leak
    assert "line 3" in leak


def test_a_yaml_names_the_files(folder):
    source = folder({
        "set.yaml": "annotations: [text/train.csv, text/test.csv]\nvideos: media\n",
        "text/train.csv": "video,caption\na,x",
        "text/test.csv": "video,caption\nb,y",
        "media/a.mkv": "",
    })  # fmt: skip
    assert table(source / "set.yaml") == [("a.mkv", "train", ("x",)), (None, "test", ("y",))]


def test_the_seeded_split_ignores_order_and_never_changes():
    ids = [f"clip{number}" for number in range(100)]
    split = seeded_split(ids)
    assert split == seeded_split(ids[::-1])[::-1]
    assert Counter(split) == {"train": 80, "val": 10, "test": 10}
    first = dict(zip(seeded_split(ids[:10]), ids, strict=False))
    assert (first["test"], first["val"]) == ("clip8", "clip0")


@needs_data
@pytest.mark.parametrize(
    ("name", "clips", "videos"),
    [
        ("msrvtt-mini", (600, 60, 140), 800),
        ("msvd-sample", (1200, 100, 670), 24),
        ("msrvtt-annotations", (6513, 497, 2990), 0),
    ],
)
def test_published_datasets(name, clips, videos):
    dataset = load_dataset(DATA / name)
    assert tuple(len(dataset.split(split)) for split in ("train", "val", "test")) == clips
    assert sum(clip.video is not None for clip in dataset.clips) == videos


def test_folds_hold_out_each_clip_once_with_its_source_video_and_never_a_test_clip():
    splits = ("train", "val", "train", "test")
    clips = tuple(
        Clip(f"c{n}", None, splits[n % 4], ("x",), origin=f"v{n // 3}") for n in range(40)
    )
    dataset = Dataset(Path(), Path(), clips, True, (), ())
    folds = [cross_validation_fold(dataset, fold, 3) for fold in (1, 2, 3)]
    held_out = sorted(clip.id for fold in folds for clip in fold.split("val"))
    assert held_out == sorted(clip.id for clip in clips if clip.split != "test")
    for fold in folds:
        assert len(fold.clips) == 30
        assert not {c.origin for c in fold.split("val")} & {c.origin for c in fold.split("train")}
