"""Each kind of stream, from a video file through a real architecture."""

from dataclasses import replace

import numpy as np
import pytest
import torch
import torchvision
import transformers

from components.base.errors import InputError
from components.data.feature_set import FeatureSet, Stream
from components.data.frame_rule import FrameRule
from components.extractors import torchvision_hub
from components.extractors.descriptions import Describer
from components.extractors.kinds import load_reader
from components.extractors.pictures import augmented, drawn_flow, flow_input
from components.extractors.stages import FrameStage, NetworkStage, VideoJob
from components.extractors.weights import network_folder, pinned, pinned_stream
from components.keyframes import picking
from components.keyframes.picking import PickedFrames
from components.media.decode import decode_frames
from components.media.encode import write_video
from components.media.sound import read_sound
from components.text.tokens import tokenize
from reelcap.testing import CPU
from tests import networks
from tests.helpers import scene, write_with_sound

TWO_FRAMES = FrameRule("uniform", 2)


def run(videos, frames=TWO_FRAMES, **streams):
    features = pinned(FeatureSet("test", streams, frames))
    jobs = FrameStage.for_features(features)([VideoJob(video, tuple(streams)) for video in videos])
    assert [job.error for job in jobs] == [None] * len(jobs)
    return [job.features for job in NetworkStage(features)(jobs)]


def one(video, network, kind, **options):
    return run([video], own=Stream(str(network), kind=kind, **options))[0]["own"]


@pytest.fixture(scope="module")
def panning(tmp_path_factory):
    """Four seconds at 4 frames a second, with no sound."""
    path = tmp_path_factory.mktemp("videos") / "panning.mp4"
    write_video(path, [np.roll(scene(0), 3 * frame, 1) for frame in range(16)], 4)
    return path


def test_motion_is_xclips_embedding_of_each_window(panning):
    values, seconds = one(panning, networks.xclip(), "motion", seconds=2)
    pictures = [frame.rgb() for frame in decode_frames(panning)]
    processor = transformers.AutoImageProcessor.from_pretrained(networks.xclip())
    network = transformers.XCLIPModel.from_pretrained(networks.xclip())
    with torch.inference_mode():
        inputs = processor([pictures[:8], pictures[8:]], return_tensors="pt")
        expected = network.get_video_features(**inputs).pooler_output
    assert seconds == [1, 3]
    np.testing.assert_allclose(values, expected, atol=0.05)
    assert np.abs(values[0] - values[1]).max() > 0


def test_a_motion_stream_can_take_the_picked_frames_in_their_order(panning):
    stream = Stream(str(networks.xclip()), kind="motion", keyframes=True)
    reader = replace(load_reader(stream), window=4)
    windows = reader.steps(PickedFrames(panning, FrameRule("uniform", 6)))
    assert [window.frames for window in windows] == [[1, 4, 4, 6], [9, 12, 12, 14]]
    assert len(run([panning], FrameRule("uniform", 1), own=stream)[0]["own"].values) == 1
    keys = {FeatureSet("set", {"own": stream}, FrameRule(count=n)).key("own") for n in (2, 3)}
    assert len(keys) == 2


@pytest.mark.parametrize("kind", ["motion", "flow"])
def test_a_video_of_one_frame_has_motion_and_flow(tmp_path, kind):
    write_video(tmp_path / "still.mp4", [scene(0, 2, 64)], 25)
    values, _ = one(tmp_path / "still.mp4", networks.xclip(), kind)
    assert values.shape == (1, 16) and np.isfinite(values).all()


def test_flow_is_white_where_still_and_its_hue_is_the_direction():
    texture = scene(0) // 2 + np.random.default_rng(0).integers(0, 99, (96, 128, 1), np.uint8)

    def colour(shift, seconds=0.04):
        drawn = drawn_flow(flow_input(texture), flow_input(np.roll(texture, shift, 1)), seconds)
        return np.median(drawn.reshape(-1, 3), axis=0)

    assert colour(0).min() > 250
    assert colour(2).argmax() == 0 and colour(-2).argmin() == 0  # red, and its opposite
    assert colour(4, 0.08) == pytest.approx(colour(2), abs=12)  # speed, whatever the frame rate


def test_flow_goes_through_an_image_or_a_video_network(panning, tiny_network):
    image = Stream(str(tiny_network))
    [found] = run(
        [panning],
        image=image,
        flow=Stream(image.network, kind="flow"),
        moving=Stream(networks.xclip(), kind="flow"),
    )
    assert found["flow"].seconds == found["image"].seconds == [1, 3]
    assert not np.allclose(found["flow"].values, found["image"].values, atol=1e-3)
    assert (found["moving"].seconds, found["moving"].values.shape) == ([2], (1, 16))


def test_streams_are_the_same_together_alone_and_decoded_twice(panning, tiny_network, monkeypatch):
    streams = {
        "image": Stream(str(tiny_network)),
        "motion": Stream(networks.xclip(), kind="motion"),
    }
    [together] = run([panning], FrameRule(), **streams)
    monkeypatch.setattr(picking, "MOST_HELD_BYTES", 0)
    for name, stream in streams.items():
        [alone] = run([panning], FrameRule(), **{name: stream})
        np.testing.assert_array_equal(alone[name].values, together[name].values)


@pytest.mark.parametrize("network", [networks.whisper, networks.ast], ids=["whisper", "ast"])
def test_audio_of_any_length_works_and_none_is_masked(network, panning, tmp_path):
    videos = [
        panning,
        write_with_sound(tmp_path / "silent.mp4", 2, loudness=0),
        write_with_sound(tmp_path / "click.mkv", 0.01, "flac"),
        write_with_sound(tmp_path / "short.mkv", 0.4, "flac"),
        write_with_sound(tmp_path / "usual.mkv", 3, "flac"),
        write_with_sound(tmp_path / "long.mkv", 70, "flac"),
    ]
    found = [job["audio"] for job in run(videos, audio=Stream(network(), kind="audio", count=12))]
    assert [own.values.shape for own in found[:5]] == [(steps, 16) for steps in (0, 0, 1, 1, 3)]
    assert found[4].seconds == pytest.approx([0.5, 1.5, 2.5])
    long = found[5].seconds
    assert 6 < len(long) <= 12 and long == sorted(long) and long[0] < 6 and 60 < long[-1] < 70
    assert all(np.isfinite(own.values).all() for own in found)


def test_whispers_outputs_for_the_padding_are_dropped(tmp_path):
    video = write_with_sound(tmp_path / "a.mkv", 2, "flac")
    [(_, samples)] = read_sound(video, 16_000, 480_000, 1)
    inputs = transformers.WhisperFeatureExtractor()(
        samples, sampling_rate=16_000, return_tensors="pt"
    )
    with torch.inference_mode():
        states = transformers.WhisperModel.from_pretrained(networks.whisper()).encoder(**inputs)[0]
    expected = states[0, :100].view(2, 50, -1).mean(1)
    np.testing.assert_allclose(one(video, networks.whisper(), "audio").values, expected, atol=0.05)


def test_objects_are_the_detectors_states_and_class_scores(panning):
    values, seconds = one(panning, networks.detr(), "objects")
    assert values.shape == (2, 16 + 3) and seconds == [1, 3]
    assert ((values[:, 16:] > 0) & (values[:, 16:] < 1)).all()


@pytest.mark.parametrize(
    ("name", "kind", "shape"),
    [
        ("s3d", "motion", (1, 1024)),
        ("fasterrcnn_mobilenet_v3_large_320_fpn", "objects", (2, 1024 + 90)),
    ],
)
def test_torchvisions_networks_load_by_name(name, kind, shape, panning, tmp_path, monkeypatch):
    """Random weights wait in PyTorch's cache, where the download would put the published ones."""
    monkeypatch.setenv("TORCH_HOME", str(tmp_path))
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    file = tmp_path / "hub/checkpoints" / torchvision_hub.published_weights(name).url.split("/")[-1]
    file.parent.mkdir(parents=True)
    extra = {"weights_backbone": None} if kind == "objects" else {}
    state = torchvision.models.get_model(name, **extra).state_dict()
    torch.save(state, file)
    values, _ = one(panning, f"torchvision/{name}", kind)
    assert values.shape == shape and np.isfinite(values).all()
    folder = network_folder(pinned_stream(Stream(f"torchvision/{name}")))
    loaded = torchvision_hub.load_torchvision(folder, name).state_dict()
    assert all(value.equal(state[key]) for key, value in loaded.items())


def test_a_description_is_the_mean_of_its_words_vectors(panning, tmp_path):
    stream = Stream(networks.image_captioner(), kind="descriptions", count=1)
    picture = torch.from_numpy([frame.rgb() for frame in decode_frames(panning)][12])
    [text] = Describer(stream, network_folder(stream), CPU).describe(picture[None])
    known = tokenize(text)[0]
    (tmp_path / "v.txt").write_text(f"{known} 1 2 3\nother 9 9 9\n")
    assert one(panning, stream.network, "descriptions", count=1).values.shape == (1, 16)
    found = one(
        panning, stream.network, "descriptions", count=1, word_vectors=str(tmp_path / "v.txt")
    )
    assert (found.values.tolist(), found.seconds) == ([[1, 2, 3]], [3])


def test_changed_word_vectors_are_never_served_stale(tmp_path):
    (tmp_path / "v.txt").write_text("a 1 2\n")
    stream = Stream(
        networks.image_captioner(), kind="descriptions", word_vectors=str(tmp_path / "v.txt")
    )
    before = pinned_stream(stream)
    (tmp_path / "v.txt").write_text("a 1 3\n")
    assert pinned_stream(stream).identity() != before.identity()
    with pytest.raises(InputError, match=r"v\.txt has changed"):
        pinned_stream(before)


def test_augmentation_turns_by_at_most_fifteen_degrees_and_crops():
    lines = np.zeros((256, 256, 3), np.uint8)
    lines[127:129] = 255
    slopes = []
    for seed in range(30):
        view = augmented(lines, [seed])
        assert view.shape == (224, 224, 3) and np.array_equal(view, augmented(lines, [seed]))
        rows, columns = np.nonzero(view[..., 0] > 128)
        slopes.append(np.degrees(np.arctan(np.polyfit(columns, rows, 1)[0])))
    assert -15.1 < min(slopes) < -10 and 10 < max(slopes) < 15.1


@pytest.mark.parametrize(
    ("network", "kind", "message"),
    [
        (networks.detr, "motion", "doesn't take video"),
        (networks.xclip, "image", "kind: motion"),
        (networks.xclip, "audio", "Name a Whisper or an AST"),
        (networks.detr, "descriptions", "image-text-to-text model. Name another"),
    ],
)
def test_a_network_of_another_kind_is_refused(network, kind, message, panning):
    with pytest.raises(InputError, match=message):
        one(panning, network(), kind)
