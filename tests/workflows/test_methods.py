"""Every method and stream as a user runs them: from videos to a model folder to captions."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest

import reelcap
from components.base.errors import InputError
from components.datasets.loading import load_dataset
from components.datasets.synthetic import generate_dataset
from components.io.files import read_json
from components.media.encode import write_video
from components.methods.retrieval_guided import corpus_making as corpus_cache
from components.methods.retrieval_guided.config import CorpusConfig
from components.methods.retrieval_guided.corpus import Corpus
from infra.stores.feature_catalog import FeatureCatalog
from reelcap.testing import SENTENCES
from tests import networks
from tests.helpers import reelcap_json, scene, write_with_sound
from tests.variants import TINY, tiny_settings
from workflows.commands.caption import caption
from workflows.commands.evaluate import evaluate
from workflows.commands.import_features import import_features
from workflows.commands.train import train
from workflows.features.assets import HomeWorkshop

pytestmark = pytest.mark.usefixtures("in_shared_home")


def train_tiny(method, dataset, features, *overrides, **options):
    settings_ = [*tiny_settings(method), *overrides]
    return train(method, dataset, features, "small", overrides=settings_, **options)


def captions(report):
    return [row["caption"] for row in report["captions"]]


@pytest.fixture(scope="module")
def every_stream(tiny_network, tmp_path_factory):
    path = tmp_path_factory.mktemp("sets") / "every.yaml"
    path.write_text(f"""
frames: {{count: 2}}
streams:
  image: {{network: [{tiny_network}, {tiny_network}]}}
  motion: {{network: {networks.xclip()}, seconds: 0.5}}
  flow: {{network: {networks.xclip()}}}
  audio: {{network: {networks.whisper()}}}
  objects: {{network: {networks.detr()}}}
  descriptions: {{network: {networks.image_captioner()}, count: 1}}
""")
    return str(path)


@pytest.mark.parametrize("method", TINY)
def test_a_model_folder_captions_raw_video_as_it_did_the_stored_features(
    method, shapes, every_stream, tmp_path, monkeypatch
):
    report = train_tiny(method, shapes, every_stream, out=tmp_path / "model")
    assert len(read_json(tmp_path / "model/model.json")["widths"]) == 7
    monkeypatch.setenv("REELCAP_HOME", str(tmp_path / "elsewhere"))
    write_video(tmp_path / "silent.mp4", [scene(0)], 1)
    videos = [clip.video for clip in load_dataset(shapes).split("test")]
    *found, silent = reelcap.load(tmp_path / "model").caption([*videos, tmp_path / "silent.mp4"])
    assert found == captions(report) and silent is not None


def test_the_neighbours_baseline_trains_nothing_and_says_training_captions(shapes, tiny_set):
    report = train("neighbours", shapes, tiny_set)
    known = {caption for clip in load_dataset(shapes).split("train") for caption in clip.captions}
    assert report["parameters"] == 0 and known >= set(captions(report))


def test_retrieval_trains_on_two_workers_and_swaps_its_corpus(shapes, tiny_set, tmp_path):
    (tmp_path / "first.txt").write_text("\n".join(SENTENCES[:4]))
    (tmp_path / "second.txt").write_text("Zebras graze. Snow melts.")
    options = ["--size", "small", "--features", tiny_set, *tiny_settings("retrieval-guided")]
    options += ["train.engine=deepspeed", "train.workers=2", "model.corpus.files=first.txt"]
    options.append("model.joint_rate_scale=10")  # so that one step lets the sentences matter
    model = reelcap_json("train", "retrieval-guided", shapes, *options, cwd=tmp_path)["model"]
    assert read_json(Path(model) / "corpus.json")["sentences"] == list(SENTENCES[:4])

    (tmp_path / "first.txt").unlink()
    swap = f"decode.corpus={tmp_path / 'second.txt'}"
    carried, swapped = (evaluate(model, shapes, "train", overrides=own) for own in ([], [swap]))
    assert captions(carried) != captions(swapped)
    [row] = reelcap_json("caption", model, shapes / "videos/clip000.mp4", swap)
    assert row["caption"] == captions(swapped)[0]


def test_a_corpus_is_embedded_once_and_the_same_on_ray_data(tmp_path, monkeypatch):
    (tmp_path / "a.txt").write_text("\n".join(SENTENCES))
    config = CorpusConfig(str(tmp_path / "a.txt"), network=networks.sentence_encoder())
    folder = corpus_cache.ensure_corpus(config, (), HomeWorkshop())
    local = Corpus.load(folder).index.reconstruct_n()
    shutil.rmtree(folder)
    monkeypatch.setattr(corpus_cache, "MOST_SENTENCES_IN_PROCESS", 0)
    monkeypatch.setattr(corpus_cache, "_SENTENCES_PER_CHUNK", 2)
    assert corpus_cache.ensure_corpus(config, (), HomeWorkshop()) == folder
    np.testing.assert_allclose(Corpus.load(folder).index.reconstruct_n(), local, atol=1e-5)

    monkeypatch.setattr(HomeWorkshop, "run", None)
    assert corpus_cache.ensure_corpus(config, (), HomeWorkshop()) == folder
    (tmp_path / "a.txt").write_text("snow melts")
    with pytest.raises(TypeError):
        corpus_cache.ensure_corpus(config, (), HomeWorkshop())


def test_a_dataset_without_sound_trains_without_the_audio_stream(tiny_set, tmp_path, capsys):
    rows = [("video", "caption")]
    for number, sentence in enumerate(SENTENCES):
        write_video(tmp_path / f"{number}.mp4", [scene(number)], 1)
        rows.append((f"{number}.mp4", sentence))
    with (tmp_path / "c.csv").open("w", newline="") as file:
        csv.writer(file).writerows(rows)
    sound = f"streams.audio.network={networks.whisper()}"
    model = train_tiny("bottleneck-fusion", tmp_path, tiny_set, sound, "augment=1")["model"]
    said = capsys.readouterr().err
    assert "No training clip has audio" in said and "nothing is fused" in said
    [row] = caption(model, [str(write_with_sound(tmp_path / "loud.mp4", 1))])
    assert row["caption"]


def test_imported_audio_may_leave_clips_out(shapes, tmp_path):
    random = np.random.default_rng(0)
    np.savez(tmp_path / "i3d.npz", **{f"clip{n:03d}": random.random((3, 4)) for n in range(12)})
    sound = {f"clip{n:03d}": random.random((n % 3, 2)) for n in range(9)}
    np.savez(tmp_path / "vggish.npz", **sound)
    import_features(shapes, tmp_path / "i3d.npz", "published", "motion")
    import_features(shapes, tmp_path / "vggish.npz", "published", "audio")
    report = train_tiny("bottleneck-fusion", shapes, "published")
    assert (report["cached"], report["missing"]) == (12, 0)
    assert FeatureCatalog().imported_set("published").streams["audio"].kind == "audio"
    with pytest.raises(InputError, match=r"clip000.*has shape"):
        import_features(shapes, tmp_path / "vggish.npz", "published", "objects")


def test_word_vectors_are_not_needed_once_trained(shapes, tiny_set, tmp_path):
    (tmp_path / "glove.txt").write_text("red 1 0 0\nblue 0 0 1\n")
    report = train_tiny(
        "stacked-lstm", shapes, tiny_set, f"model.word_vectors={tmp_path}/glove.txt"
    )
    (tmp_path / "glove.txt").unlink()
    assert captions(evaluate(report["model"], shapes)) == captions(report)


def share_naming_the_sound(report):
    sounds = [row["references"][0].split()[-1] for row in report["captions"]]
    named = [set(text.split()) & set(sounds) for text in captions(report)]
    return np.mean([found == {sound} for found, sound in zip(named, sounds, strict=True)])


def test_bottleneck_fusion_names_the_sound_only_when_it_hears_it(tiny_set, tmp_path):
    generate_dataset(tmp_path, 120)
    overrides = ["streams.audio.network=openai/whisper-tiny", "train.engine=torch"]
    overrides += ["train.epochs=20", "train.batch_captions=32"]
    report = train("bottleneck-fusion", tmp_path, tiny_set, "small", overrides=overrides)
    assert share_naming_the_sound(report) >= 0.9
    muted = evaluate(report["model"], tmp_path, overrides=["streams.audio=null"])
    assert share_naming_the_sound(muted) <= 0.5  # one in four is chance
