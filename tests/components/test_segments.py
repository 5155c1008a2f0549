"""Segments of a video that has one keyframe."""

import itertools

import pytest

from components.data.frame_rule import FrameRule
from components.data.span import Span
from components.keyframes import picking
from components.media import decode, sound
from components.media.decode import Bookmarks, decode_frames
from tests.videos import counting

SPANS = [Span(*pair) for pair in itertools.pairwise(range(0, 61, 2))]


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    return counting(tmp_path_factory.mktemp("long") / "a.mp4", 60, "-g 9999 -sc_threshold 0")


def counted(monkeypatch, module, name):
    produce, seen = getattr(module, name), []
    monkeypatch.setattr(module, name, lambda *given: (seen.append(1) or x for x in produce(*given)))
    return seen


@pytest.mark.parametrize(("room", "passes"), [(2**30, 1), (0, 2)])
def test_all_scenes_take_one_pass_or_two_where_frames_are_not_held(
    video, monkeypatch, room, passes
):
    monkeypatch.setattr(picking, "MOST_HELD_BYTES", room)
    decoded, bookmarks = counted(monkeypatch, decode, "_decoded"), Bookmarks()
    for span in SPANS:
        picked = picking.PickedFrames(video, FrameRule("uniform", 2), "picked", 1, span, bookmarks)
        assert len(list(picked.pictures())) == 2
    assert len(decoded) <= passes * 610


def test_a_bookmark_gives_the_frames_that_a_seek_gives(video):
    def frames(span, bookmarks=None):
        found = decode_frames(video, 1, span, None, bookmarks)
        return [(round(frame.seconds, 6), frame.rgb().mean()) for frame in found]

    bookmarks = Bookmarks()
    for span in itertools.starmap(
        Span, [(0, 2), (2, 2.02), (2.03, 2.06), (1, 7), (30, 99), (8, 9)]
    ):
        assert frames(span, bookmarks) == frames(span)


def test_their_sound_is_not_read_from_the_start(video, monkeypatch):
    read = counted(monkeypatch, sound, "packets")
    [chunk] = sound.read_sound(video, 16_000, 160_000, 4, SPANS[-2])
    assert len(chunk.samples) == pytest.approx(32_000, abs=2) and len(read) < 100
