import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from components.base.errors import InputError
from components.datasets.leaks import find_leaks
from components.datasets.loading import load_dataset
from components.datasets.matching import match_predictions
from components.datasets.predictions import read_predictions
from components.datasets.times import seconds_in
from components.methods.retrieval_guided.config import CorpusConfig
from components.methods.retrieval_guided.corpus_reading import read_corpus
from components.text.vocabulary import Vocabulary
from tests.helpers import DATA, needs_data

CAPTIONS = {"007": ("un café", "一只猫"), "-4wsu": ("a dog, running",)}
RECORDS = [{"video": id_, "caption": text} for id_, own in CAPTIONS.items() for text in own]
TIMES = "\t00.00.51.926" * 4
FORMS = {
    "a.json": json.dumps(CAPTIONS),
    "records.json": json.dumps(RECORDS),
    "course.json": json.dumps([{"id": id_, "caption": own} for id_, own in CAPTIONS.items()]),
    "vatex.json": json.dumps(
        [{"videoID": i, "enCap": own, "chCap": ["x"]} for i, own in CAPTIONS.items()]
    ),
    "coco.json": json.dumps(
        {
            "images": [{"id": n, "file_name": id_} for n, id_ in enumerate(CAPTIONS)],
            "annotations": [
                {"id": 9, "image_id": n, "caption": text}
                for n, own in enumerate(CAPTIONS.values())
                for text in own
            ],
        }
    ),
    "a.jsonl": "\ufeff" + "\r\n\r\n".join(map(json.dumps, RECORDS)),
    "a.tsv": "Video ID\tSentence\n" + "".join(f"{r['video']}\t{r['caption']}\n" for r in RECORDS),
    "lsmdc.csv": "".join(f"{r['video']}{TIMES}\t{r['caption']}\r\n" for r in RECORDS),
    "resaved.csv": "Title\n"
    + "".join(f'{r["video"]}{TIMES}\t"{r["caption"]}"\n' for r in RECORDS).replace("\t", ";"),
    "a.parquet": None,
}


def write(folder, name, text):
    if text is None:
        pq.write_table(pa.Table.from_pylist(RECORDS), folder / name)
    else:
        (folder / name).write_text(text, encoding="utf-8", newline="")
    return folder / name


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_clips_and_the_same_corpus(tmp_path, name):
    path = write(tmp_path, name, FORMS[name])
    for id_ in CAPTIONS:
        (tmp_path / f"{id_}.MP4").touch()
    clips = load_dataset(tmp_path).clips
    assert {clip.id: clip.captions for clip in clips} == CAPTIONS
    assert [clip.video.stem for clip in clips] == list(CAPTIONS)
    assert read_corpus(CorpusConfig(str(path)), []).texts == ["un café", "一只猫", "a dog running"]


@pytest.mark.parametrize(
    "names",
    [
        ("vatex_training_v1.0.json", "vatex_validation_v1.0.json"),
        ("LSMDC16_annos_training.csv", "LSMDC16_annos_val.csv"),
        ("my-train.tsv", "my-dev.tsv"),
    ],
)
def test_files_name_their_splits(tmp_path, names):
    for id_, name in zip("ab", names, strict=True):
        texts = {
            "n": json.dumps({id_: "x"}),
            "v": f"{id_}{TIMES}\tx" if "LSMDC" in name else f"video\tcaption\n{id_}\tx",
        }
        write(tmp_path, name, texts[name[-1]])
    assert {c.id: c.split for c in load_dataset(tmp_path).clips} == {"a": "train", "b": "val"}


def test_outputs_beside_the_annotations_are_not_taken_for_them(tmp_path):
    (tmp_path / "labels").mkdir()
    write(tmp_path / "labels", "a.json", FORMS["a.json"])
    write(tmp_path, "out.jsonl", '{"video": "x", "caption": "y"}')
    assert [clip.id for clip in load_dataset(tmp_path).clips] == list(CAPTIONS)
    for name in ("mine.csv", "out-val.csv", "out-test.csv"):
        write(tmp_path, name, "video,caption\nx,y")
    with pytest.raises(InputError, match="several annotation files"):
        load_dataset(tmp_path)


MSVD = {
    "-4wsuPCjDBc_5_15": "train",
    "bQJQGoJF7_k_145_153": "train",
    "bQJQGoJF7_k_162_169": "val",
    "eyhzdC936uk_15_27": "test",
}


@pytest.mark.parametrize("name", ["video_corpus.csv", "AllVideoDescriptions.txt"])
def test_msvd_gets_its_standard_split_and_english_only(tmp_path, name):
    rows = [
        f"{','.join(id_.rsplit('_', 2))},{language},{language} words\n"
        for id_ in MSVD
        for language in ("English", "Hindi")
    ]
    lines = [f"{id_} English words\n" for id_ in MSVD]
    header, body = (
        ("VideoID,Start,End,Language,Description\n", rows)
        if "csv" in name
        else ("# A note\n\n", lines)
    )
    write(tmp_path, name, header + "".join(body))
    clips = load_dataset(tmp_path).clips
    assert {clip.id: clip.split for clip in clips} == MSVD
    assert {(clip.captions, clip.span) for clip in clips} == {(("English words",), None)}
    write(tmp_path, "youtube_mapping.txt", "-4wsuPCjDBc_5_15 vid1\n")
    assert [clip.alias for clip in load_dataset(tmp_path).clips] == ["vid1"]


@needs_data
def test_real_forms_agree_with_the_sentence_files():
    known = {clip.alias: clip.split for clip in load_dataset(DATA / "msvd-sample").clips}
    corpus = load_dataset(DATA / "annotation-forms/video_corpus_val_rows.csv").clips
    assert len(corpus) == 100 and all(known[clip.id] == clip.split == "val" for clip in corpus)
    course = load_dataset(DATA / "annotation-forms/testing_label.json").clips
    assert len(course) == 100 and {clip.split for clip in course} == {"test"}


@given(st.integers(0, 10**8), st.sampled_from([".", ","]))
def test_a_time_is_the_same_however_it_is_written(thousandths, point):
    seconds, clock = (
        thousandths / 1000,
        f"{thousandths // 3600000}:{thousandths // 60000 % 60}:{thousandths % 60000 / 1000}",
    )
    grouped = f"{seconds:,.4f}".translate(str.maketrans(",.", ".," if point == "," else " ."))
    for text in (seconds, grouped, f"{seconds:.4f}".replace(".", point), clock.replace(".", point)):
        assert seconds_in(text) == seconds


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("a;x;5;2", "not after the start"),
        ("a;x;-1;2", "the start is '-1'"),
        ("a;x;1,500;", "could be 1.500 or 1500"),
        ("#NAME?;x;;", "a spreadsheet makes"),
    ],
)
def test_a_bad_row_is_named(tmp_path, row, message):
    with pytest.raises(InputError, match=f"line 2: .*{message}"):
        load_dataset(write(tmp_path, "a.csv", f"video;caption;start;end\n{row}\n"))


def test_segments_are_clips_that_predictions_can_name(tmp_path):
    rows = [f"{video},{n},{n + 1.5},caption {n}\n" for video in "abcd" for n in range(3)]
    write(
        tmp_path, "a.csv", "video,start,end,caption\n" + "".join(rows) + "a.mp4,0:00,0:01.5,more\n"
    )
    for number, video in enumerate("abcd"):
        (tmp_path / f"{video}.mp4").write_bytes(bytes([number]))
    dataset = load_dataset(tmp_path)
    assert (len(dataset.clips), dataset.clips[0].captions) == (12, ("caption 0", "more"))
    assert len({(clip.video, clip.split) for clip in dataset.clips}) == 4 and not find_leaks(
        dataset
    )
    row = {"video": str(tmp_path / "b.mp4"), "start": 1.0, "end": 2.5, "caption": "mine"}
    found = read_predictions(write(tmp_path, "p.jsonl", json.dumps(row)))
    assert match_predictions(dataset, "all", [("p", found)])[1] == [{"b#t=1,2.5": "mine"}]


def test_problems_of_files_are_found(tmp_path):
    same, other = bytes(9000), bytes(4500) + b"x" + bytes(4499)
    files = {
        "a": same,
        "b": same,
        "c": other,
        "long": b"1",
        "one/d": b"2",
        "two/d": b"3",
        "spare": b"4",
    }
    for name, data in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / f"{name}.mp4").write_bytes(data)
    rows = [
        "a,x,train,,",
        "b,x,test,,",
        "c,x,val,,",
        "one/d,x,train,,",
        "two/d,x,test,,",
        "c,,val,,",
    ]
    rows += ["long,x,train,0,9", "long,x,train,1,2", "long,x,val,8,10", "long,x,test,10,11"]
    dataset = load_dataset(
        write(tmp_path, "a.csv", "\n".join(["video,caption,split,start,end", *rows]))
    )
    assert sorted(leak.partition(". Keep")[0] for leak in find_leaks(dataset)) == [
        "a (train) and b (test) are the same file",
        "long#t=0,9 (train) and long#t=8,10 (val) overlap",
    ]
    assert "1 videos have no caption: spare.mp4." in dataset.problems
    assert any("1 empty captions" in problem for problem in dataset.problems)


@pytest.mark.parametrize(
    "caption",
    [
        "größe café ñandú",
        "кошка спит",
        "एक आदमी खाना बना रहा है",
        "رجل يطبخ",
        "猫が寝ている",
        "แมวกำลังนอน",
        "고양이가 잔다",
        "một con mèo",
        "γάτα σκύλος",
    ],
)
def test_other_languages_keep_their_letters(caption):
    vocabulary = Vocabulary().extended([caption], 1)
    assert vocabulary.decode(vocabulary.encode(caption)) == caption
