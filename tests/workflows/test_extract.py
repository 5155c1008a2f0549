import os
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from components.base.errors import InputError
from components.data.loaded_clips import FeatureMemory
from components.datasets.loading import load_dataset
from components.extractors import running, stages
from components.extractors.stages import VideoJob
from components.extractors.weights import pinned
from infra.ray import budget
from infra.stores.feature_catalog import FeatureCatalog
from reelcap.testing import CPU
from tests import networks
from tests.helpers import stored_values
from workflows.commands.extract import extract
from workflows.config.presets import load_feature_set
from workflows.features import video_pipeline
from workflows.features.extraction import ensure_features


def counts(report):
    return report["extracted"], report["cached"], report["failed"], report["missing"]


def test_only_what_is_missing_or_stale_is_computed(dataset, tiny_set):
    assert counts(extract(dataset, tiny_set)) == (12, 0, 0, 0)
    assert counts(extract(dataset, tiny_set)) == (0, 12, 0, 0)

    replaced, other = dataset / "videos/clip000.mp4", dataset / "videos/clip001.mp4"
    before = replaced.stat()
    replaced.write_bytes(other.read_bytes())
    os.utime(replaced, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert counts(extract(dataset, tiny_set)) == (1, 11, 0, 0)
    np.testing.assert_allclose(*stored_values(dataset, tiny_set)[:2], rtol=0.05, atol=1e-3)

    assert counts(extract(dataset, tiny_set, ["frames.method=uniform"])) == (12, 0, 0, 0)
    assert counts(extract(dataset, tiny_set)) == (0, 12, 0, 0)


def test_bad_and_missing_videos_are_reported_and_the_rest_go_on(dataset, tiny_set):
    broken = dataset / "videos/clip003.mp4"
    whole = broken.read_bytes()
    broken.write_bytes(whole[:200])
    (dataset / "videos/clip005.mp4").unlink()
    report = extract(dataset, tiny_set)
    assert counts(report) == (10, 0, 1, 1)
    assert report["missing_clips"] == ["videos/clip005.mp4"]
    assert "clip003.mp4" in report["errors"][0]["error"]
    broken.write_bytes(whole)
    assert counts(extract(dataset, tiny_set)) == (1, 10, 0, 1)


def test_bf16_features_stay_close_to_fp32(shapes, tiny_set, monkeypatch):
    def values(bf16):
        monkeypatch.setattr(running, "gains_from_bf16", lambda _: bf16)
        job = VideoJob(shapes / "videos/clip000.mp4", ("image",))
        [done] = video_pipeline.VideoPipeline.for_features(pinned(load_feature_set(tiny_set))).run(
            [job]
        )
        return done.features["image"].values

    exact, rounded = values(False), values(True)
    assert rounded.dtype == np.float32
    assert 0 < np.linalg.norm(rounded - exact) < 0.05 * np.linalg.norm(exact)


def test_a_dataset_without_videos_is_an_error(tmp_path, tiny_set):
    (tmp_path / "c.csv").write_text("video,caption\na.mp4,x\n")
    with pytest.raises(InputError, match="1 of 1 clips have no video file"):
        extract(tmp_path / "c.csv", tiny_set)


def test_sets_share_streams_until_the_last_is_removed(shapes, tiny_set, tmp_path):
    (tmp_path / "twin.yaml").write_text(Path(tiny_set).read_text())
    extract(shapes, tiny_set)
    assert counts(extract(shapes, str(tmp_path / "twin.yaml"))) == (0, 12, 0, 0)
    catalog = FeatureCatalog()
    assert [(row["set"], row["clips"]) for row in catalog.summary()] == [("tiny", 12), ("twin", 12)]
    size = catalog.summary()[0]["bytes"]
    assert (catalog.remove("tiny"), catalog.remove("twin")) == (0, size)
    assert catalog.summary() == []
    with pytest.raises(InputError, match="no set"):
        catalog.remove("..")


@pytest.mark.parametrize(
    "pools", [[budget.Pool(2, 0.5)], [budget.Pool(1, 0.5)] * 2], ids=["one", "two"]
)
def test_ray_data_gives_what_one_process_does(shapes, tiny_set, monkeypatch, pools):
    videos = [*sorted((shapes / "videos").iterdir()), shapes / "captions.csv"]
    features = pinned(load_feature_set(tiny_set))

    def run():
        jobs = video_pipeline.VideoPipeline.for_features(features).run(
            [VideoJob(video, ("image",)) for video in videos]
        )
        return sorted(jobs, key=lambda job: job.video)

    local = run()
    monkeypatch.setattr(video_pipeline, "MOST_VIDEOS_IN_PROCESS", 0)
    monkeypatch.setattr(budget, "extraction_pools", lambda *_, **__: pools)
    failed, *on_ray = run()
    assert failed.error == local[0].error is not None
    for theirs, ours in zip(on_ray, local[1:], strict=True):
        assert theirs.features["image"].seconds == ours.features["image"].seconds
        np.testing.assert_allclose(
            theirs.features["image"].values, ours.features["image"].values, rtol=0.02, atol=1e-4
        )


def test_adding_a_stream_computes_only_that_stream(shapes, tiny_set, monkeypatch):
    extract(shapes, tiny_set)
    loaded, load = [], stages.load_network
    monkeypatch.setattr(stages, "load_network", lambda s, d: loaded.append(s.kind) or load(s, d))
    sound, motion = (
        f"streams.{n}.network={f()}"
        for n, f in [("audio", networks.whisper), ("motion", networks.xclip)]
    )
    assert counts(extract(shapes, tiny_set, [sound])) == (12, 0, 0, 0)
    assert counts(extract(shapes, tiny_set, [sound, motion])) == (12, 0, 0, 0)
    assert loaded == ["audio", "motion"]
    extract(shapes, tiny_set, [sound, motion, "frames.count=2"])  # which neither depends on
    assert loaded == ["audio", "motion", "image"]


def test_only_training_clips_are_augmented_and_steps_cycle_through_the_views(shapes, tiny_set):
    extract(shapes, tiny_set)
    assert counts(extract(shapes, tiny_set, ["augment=2"])) == (8, 4, 0, 0)
    rows = {row["stream"]: row["clips"] for row in FeatureCatalog().summary()}
    assert rows == {"image": 12, "image@1": 8, "image@2": 8}

    dataset = load_dataset(shapes)
    found = ensure_features(dataset, dataset.clips, replace(load_feature_set(tiny_set), augment=2))
    assert not found.splits["val"].augmented
    clips = found.splits["train"].load(FeatureMemory(CPU))
    plain, first, second, again = (clips.batch([0, 1], v).streams["image"].values for v in range(4))
    assert plain.equal(again) and not plain.allclose(first) and not first.allclose(second)
