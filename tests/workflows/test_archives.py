"""A folder of unlabelled videos: its sidecars, its table, a search of it, and a check."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from scipy.stats import mannwhitneyu

import reelcap
from components.data.feature_set import Stream
from components.datasets.loading import load_dataset
from components.extractors.weights import pinned_stream
from components.matching.rivals import RIVALS, shipped_vectors
from components.matching.text_encoder import TextEncoder
from components.media.encode import write_video
from tests import networks
from tests.helpers import DATA, TINY_RECIPE, needs_data, reelcap_json, scene
from workflows.features.video_pipeline import VideoPipeline

LOAD_VIDEOFOLDER = """
import datasets, json, sys
found = datasets.load_dataset("videofolder", data_dir=sys.argv[1])["train"]
found = found.cast_column("video", datasets.Video(decode=False))
print(json.dumps({row["video"]["path"]: row["caption"] for row in found}))
"""


@pytest.fixture
def archive(shapes, tmp_path):
    (tmp_path / "archive/deep").mkdir(parents=True)
    for number, name in enumerate(["-a.mp4", "b.mp4", "b.mov", "deep/é c.mp4"]):
        shutil.copy(shapes / f"videos/clip{number:03}.mp4", tmp_path / "archive" / name)
    return tmp_path / "archive"


@pytest.fixture(scope="module")
def siglip_set(tmp_path_factory):
    path = tmp_path_factory.mktemp("sets") / "matching.yaml"
    path.write_text(f"frames: {{count: 3}}\nstreams:\n  image: {{network: {networks.siglip()}}}\n")
    return str(path)


@pytest.fixture
def decoded(monkeypatch):
    """The names of the videos that go through a network."""
    names, run = [], VideoPipeline.run

    def watched(pipeline, jobs, *options):
        names.extend(job.video.name for job in jobs)
        return run(pipeline, jobs, *options)

    monkeypatch.setattr(VideoPipeline, "run", watched)
    return names


def texts_in(folder):
    return {path.name: path.read_text() for path in folder.rglob("*.txt")}


def test_sidecars_skip_existing_captions_unless_told_otherwise(tiny_model, archive, decoded):
    (archive / "-a.txt").write_bytes("\ufeffmy own words\r\n".encode())
    (archive / "broken.mp4").write_text("no video")
    rows = reelcap.caption(tiny_model, archive, sidecars=True)
    assert (rows[0]["caption"], rows[0]["skipped"]) == ("my own words", True)
    assert "-a.mp4" not in decoded and "broken.mp4" in rows[3]["error"]
    written = texts_in(archive)
    assert set(written) == {"-a.txt", "b.mp4.txt", "b.mov.txt", "é c.txt"}
    read_back = {str(clip.video): clip.captions[0] for clip in load_dataset(archive).clips}
    assert read_back == {row["video"]: row["caption"] for row in rows if "caption" in row}
    with pytest.raises(reelcap.InputError, match="holds a model's captions"):
        reelcap.evaluate(tiny_model, archive)

    (archive / "broken.mp4").unlink()
    assert all(row["skipped"] for row in reelcap.caption(tiny_model, archive, sidecars=True))
    assert texts_in(archive) == written
    [first, *_] = reelcap.caption(tiny_model, archive, sidecars=True, overwrite=True)
    assert texts_in(archive)["-a.txt"] == f"{first['caption']}\n" != written["-a.txt"]
    with pytest.raises(reelcap.InputError, match="Leave out --sidecars"):
        reelcap.caption(tiny_model, archive, sidecars=True, scenes=True)


def test_a_sidecar_that_cant_be_read_is_reported_and_kept(tiny_model, archive):
    (archive / "-a.txt").write_bytes(theirs := "café".encode("cp1252"))
    rows = reelcap.caption(tiny_model, archive, sidecars=True)
    assert "-a.txt" in rows[0]["error"] and None not in rows.captions[1:]
    assert (archive / "-a.txt").read_bytes() == theirs


@pytest.mark.parametrize("name", ["metadata.jsonl", "metadata.csv"])
def test_hugging_face_loads_the_folder(tiny_model, archive, tmp_path, name):
    (archive / "broken.mp4").write_text("no video")
    rows = reelcap.caption(tiny_model, archive, out=archive / name)
    offline = os.environ | {"HF_HUB_OFFLINE": "1", "HF_DATASETS_CACHE": str(tmp_path / "cache")}
    loaded = subprocess.check_output([sys.executable, "-c", LOAD_VIDEOFOLDER, archive], env=offline)
    assert json.loads(loaded) == {row["video"]: row["caption"] for row in rows if "caption" in row}
    with pytest.raises(reelcap.InputError, match="is elsewhere"):
        reelcap.caption(tiny_model, archive, out=archive / "deep" / name)


def test_several_captions_come_with_their_scores(tiny_model, archive, tmp_path):
    plain = reelcap.caption(tiny_model, archive)
    for _ in range(2):  # the second time, they are the stored ones
        rows = reelcap.caption(tiny_model, archive, top=3, out=tmp_path / "out.csv")
        assert [row["candidates"][0]["caption"] for row in rows] == rows.captions == plain.captions
        scores = [candidate["score"] for candidate in rows[0]["candidates"]]
        assert len(scores) == 3 and scores == sorted(scores, reverse=True)
    assert '""score"":' in (tmp_path / "out.csv").read_text()


def test_search_extracts_only_what_is_new_and_uses_captions(archive, siglip_set, shapes, decoded):
    assert reelcap.extract(archive, features=siglip_set).extracted == 4
    (archive / "deep/é c.txt").write_text("Zanzibar at dawn")
    shutil.copy(archive / "deep/é c.mp4", archive / "a twin.mp4")
    (archive / "broken.mp4").write_text("no video")
    found = reelcap.search(archive, ["zanzibar", "rain"], top=9, features=siglip_set)
    assert sorted(decoded[4:]) == ["a twin.mp4", "broken.mp4"]
    assert found.has_failures and "broken.mp4" in found[0]["errors"][0]["error"]
    assert list(found.table["query"]) == ["zanzibar"] * 5 + ["rain"] * 5
    names = [Path(row["video"]).name for row in found[0]["results"]]
    assert names.index("é c.mp4") < names.index("a twin.mp4")
    assert found[0]["results"][names.index("é c.mp4")]["caption"] == "Zanzibar at dawn"


def test_search_finds_scenes_and_cuts_each_video_once(tmp_path, siglip_set, home):
    write_video(tmp_path / "film.mp4", [scene(n // 20) for n in range(60)], 10)
    arguments = ("search", tmp_path / "film.mp4", "e=mc2", "--scenes", "--features", siglip_set)
    [row] = reelcap_json(*arguments, "scenes.shortest_seconds=1")
    assert sorted((r["start"], r["end"]) for r in row["results"]) == [(0, 2), (2, 4), (4, 6)]
    options = {"features": siglip_set, "settings": {"scenes.shortest_seconds": 1}}
    assert reelcap.Index(tmp_path / "film.mp4", scenes=True, **options).search("e=mc2").rows == [
        row
    ]
    assert len(list(home.glob("scenes/*/part-*"))) == 1


def test_search_refuses_what_cant_work(archive, tiny_set):
    with pytest.raises(reelcap.InputError, match="also reads text"):
        reelcap.search(archive, "a dog", features=tiny_set)
    with pytest.raises(reelcap.InputError, match="query is missing or empty"):
        reelcap.search(archive, " ")


def test_check_flags_faults_and_puts_the_worst_first(archive, siglip_set, browser, tmp_path):
    shutil.copy(archive / "b.mp4", archive / "copy.mp4")
    captions = {
        "-a.mp4": "a dog and a dog and a dog and a dog",
        "b.mp4": "=two people dance with a",
        "b.mov": "rain falls on the old roof",
        "deep/é c.mp4": "Rain falls on the roof",
        "copy.mp4": "<b>zebra</b>",
    }
    (archive / "c.csv").write_text("video,caption\n" + "\n".join(map(",".join, captions.items())))
    result = reelcap.check(archive, features=siglip_set, out=tmp_path / "check.csv")
    assert list(result.table["match"]) == sorted(result.table["match"])
    rows = {row["clip"]: row for row in result.rows}
    for flag, clips in (("loop", [0]), ("cut-off", [1]), ("near-duplicate", [2, 3])):
        assert [n for n, clip in enumerate(captions) if flag in rows[clip]["flags"]] == clips
    assert rows["copy.mp4"]["same_video_as"] == "b.mp4"
    assert "'=two people" in (tmp_path / "check.csv").read_text()
    (page := browser.new_page()).goto(Path(result.page).as_uri())
    assert page.locator(".caption").all_inner_texts() == list(result.table["caption"])
    page.select_option("#flag", "loop")
    assert (
        page.locator(".clip").all_inner_texts() == ["-a.mp4"] and page.locator("img").count() == 5
    )


def test_match_reuses_the_models_features_and_equals_checks(archive, shapes, siglip_set, decoded):
    options = {"features": siglip_set, "size": "small", "settings": TINY_RECIPE}
    model = reelcap.train("multi-attention", shapes, **options).model
    decoded.clear()
    options = {"match": True, "settings": {"match.features": siglip_set}}
    rows = reelcap.caption(model, archive, out=archive / "captions.csv", **options)
    checked = reelcap.check(archive, features=siglip_set).rows
    assert len(decoded) == 4
    matches = {row["video"]: row["match"] for row in rows}
    assert {row["video"]: row["match"] for row in checked} == pytest.approx(matches, abs=1e-3)
    given = [Path(row["video"]).read_bytes() for row in rows]
    from_bytes = reelcap.caption(model, given, **options).table["match"]
    assert list(from_bytes) == pytest.approx(list(matches.values()), abs=1e-3)


@needs_data
def test_siglip_tells_real_clips_captions_from_others(tmp_path):
    clips = load_dataset(DATA / "msrvtt-mini").split("val")[::3]
    pairs = [(c, o) for n, c in enumerate(clips) for o in (c, clips[n - 7])]
    rows = [{"video": clip.id, "caption": other.captions[0]} for clip, other in pairs]
    (table := tmp_path / "pairs.json").write_text(json.dumps(rows))
    source, network = DATA / "msrvtt-mini-siglip.npz", "google/siglip-base-patch16-224"
    reelcap.import_features(table, source, features="given", network=network)
    stream = pinned_stream(Stream(network))
    fresh, shipped = TextEncoder(stream)(RIVALS[::60] + RIVALS[-1:]), shipped_vectors(stream)
    assert len(shipped) == len(RIVALS) and (shipped.numpy() @ fresh.T).argmax(0).tolist() == [
        0,
        60,
        120,
        len(RIVALS) - 1,
    ]
    own = {(clip.id, clip.captions[0]) for clip in clips}
    checked = reelcap.check(table, features="given").rows
    right, wrong = (
        [r["match"] for r in checked if ((r["clip"], r["caption"]) in own) == is_own]
        for is_own in (True, False)
    )
    assert mannwhitneyu(right, wrong).statistic / len(clips) ** 2 > 0.9
