import numpy as np
import pytest

from components.data.frame_rule import FrameRule
from components.keyframes import picking
from components.keyframes import selection as scenes
from components.keyframes.picking import PickedFrames
from components.media.encode import write_video
from tests.helpers import scene

BLACK = np.zeros_like(scene(0))
ANY_NUMBER = FrameRule(least=1, count=100)


@pytest.fixture
def video(tmp_path):
    def write(pictures, rate=10):
        write_video(tmp_path / "video.mp4", pictures, rate)
        return tmp_path / "video.mp4"

    return write


def shots(*seeds, length=10):
    return [picture for seed in seeds for picture in [scene(seed)] * length]


def frames(path, rule=ANY_NUMBER):
    return [moment.frame for moment in PickedFrames(path, rule).selection.moments]


def test_each_shot_gives_its_first_frame(video):
    moments = PickedFrames(video(shots(1, 2, 3)), ANY_NUMBER).selection.moments
    assert [tuple(moment) for moment in moments] == [(0, 0), (10, 1), (20, 2)]


def test_the_threshold_is_the_mean_plus_k_deviations(video):
    curve = PickedFrames(video(shots(1, 2, 3)), FrameRule(k=0.25)).selection.curve
    scores = np.array([score for _, score, _ in curve[1:]])
    assert curve[0][2] == pytest.approx(scores.mean() + 0.25 * scores.std())


@pytest.mark.parametrize("picture", [scene(1), BLACK], ids=["still", "black"])
def test_a_clip_without_change_gives_the_least_count(video, picture):
    path = video([picture] * 30)
    assert len(frames(path)) == 1
    assert len(set(frames(path, FrameRule(least=3)))) == 3


def test_black_frames_are_neither_kept_nor_the_reference(video):
    assert frames(video([BLACK] * 3 + shots(1, 2) + [BLACK] * 5)) == [3, 13]


def test_a_fade_in_is_passed_over(video):
    fade = [(scene(1) * share).astype(np.uint8) for share in np.linspace(0, 1, 12)]
    first, second = frames(video(fade + shots(1, 2)))
    assert 9 <= first <= 14
    assert second == 22


def test_a_dim_opening_shot_is_not_a_fade(video):
    assert frames(video([scene(1) // 4 + 20] * 10 + shots(2))) == [0, 10]


def test_over_the_most_the_frame_most_like_its_neighbour_goes(video):
    alike = (0.6 * scene(2) + 0.4 * scene(3)).astype(np.uint8)
    path = video(shots(1, length=60) + shots(2) + [alike] * 10 + shots(4))
    assert frames(path) == [0, 60, 70, 80]
    assert frames(path, FrameRule(count=3)) == [0, 60, 80]


def test_a_long_video_goes_window_by_window(video, monkeypatch):
    monkeypatch.setattr(scenes, "WINDOW_FRAMES", 16)
    assert frames(video(shots(1, 2, 3, 4, 5))) == [0, 10, 20, 30, 40]


def test_the_scoring_rate_is_capped(video):
    assert len(PickedFrames(video(shots(1, length=120), 120), FrameRule()).selection.curve) <= 31


@pytest.mark.parametrize(
    ("total", "count", "indices"), [(20, 4, [2, 7, 12, 17]), (2, 4, [0, 0, 1, 1]), (1, 1, [0])]
)
def test_uniform_gives_exactly_the_count(video, total, count, indices):
    picked = PickedFrames(video(shots(*range(total), length=1)), FrameRule("uniform", count))
    assert [moment.frame for moment in picked.selection.moments] == indices
    for index, picture in zip(indices, picked.pictures(), strict=True):
        assert np.abs(picture.astype(int) - scene(index)).mean() < 8


@pytest.mark.parametrize("method", ["ms-ssim", "uniform"])
def test_one_decode_if_frames_fit_and_the_same_pictures_if_not(video, monkeypatch, method):
    path, rule, decodes = video(shots(1, 2, 3)), FrameRule(method), []
    decode = picking.decode_frames
    monkeypatch.setattr(picking, "decode_frames", lambda *a: decodes.append(1) or decode(*a))
    held = list(PickedFrames(path, rule).pictures())
    assert len(decodes) == 1
    monkeypatch.setattr(picking, "MOST_HELD_BYTES", 30_000)
    assert np.array_equal(list(PickedFrames(path, rule).pictures()), held)
    assert len(decodes) == 3
