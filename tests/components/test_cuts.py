import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from components.data.scene_rule import SceneRule
from components.keyframes.scenes import find_scenes, spans_between
from components.media.decode import decode_frames
from components.media.encode import write_video
from tests.helpers import DATA, needs_data, scene


def panning(seed, frames):
    return [np.roll(scene(seed), 3 * number, axis=1) for number in range(frames)]


def test_cuts_are_found_and_motion_and_flashes_are_not(tmp_path):
    pictures = [*panning(0, 30), *panning(1, 25), *panning(2, 5), *panning(3, 90)]
    pictures[15] = np.full_like(pictures[0], 255)
    write_video(tmp_path / "a.mp4", pictures, 10)
    spans = find_scenes(tmp_path / "a.mp4", SceneRule(0.4, 5))
    assert spans == [(0, 3), (3, 5.5), (5.5, 6), (6, 10.5), (10.5, 15)]
    assert len(find_scenes(tmp_path / "a.mp4", SceneRule(1))) == 3


@given(st.lists(st.floats(0, 100)), st.floats(0.01, 100), st.floats(0.1, 5), st.floats(2, 9))
def test_scenes_cover_the_video_within_their_limits(cuts, seconds, shortest, times):
    spans = spans_between(cuts, seconds, SceneRule(shortest, times * shortest))
    assert (spans[0].start, spans[-1].end) == (0, pytest.approx(seconds, abs=1e-3))
    assert all(one.end == other.start for one, other in itertools.pairwise(spans))
    for start, end in spans:
        assert min(shortest, seconds) - 2e-3 <= end - start <= times * shortest + 2e-3


@needs_data
@pytest.mark.parametrize("first", [0, 14])
def test_ten_joined_clips_are_cut_at_the_joins(tmp_path, first):
    clips, lengths = sorted((DATA / "msvd-sample/videos").iterdir())[first : first + 10], []

    def pictures():
        for clip in clips:
            own = [f.raw.reformat(160, 120, "rgb24").to_ndarray() for f in decode_frames(clip)]
            lengths.append(len(own) / 25)
            yield from own

    write_video(tmp_path / "joined.mp4", pictures(), 25)
    cuts = np.array([span.start for span in find_scenes(tmp_path / "joined.mp4", SceneRule())])
    assert all(np.abs(cuts - join).min() < 0.5 for join in np.cumsum(lengths)[:-1])
    assert len(cuts) < 40
