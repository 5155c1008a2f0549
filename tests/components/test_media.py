import wave

import av
import numpy as np
import pytest

from components.base.errors import InputError, VideoError
from components.media.decode import decode_frames
from components.media.discover import expand_videos
from components.media.encode import write_video
from tests.helpers import DATA, needs_data, scene


@pytest.mark.parametrize("suffix", [".mp4", ".avi", ".mkv", ".ts", ".mov"])
def test_frames_come_in_order_with_times_from_the_start(tmp_path, suffix):
    path = tmp_path / f"a: clip é{suffix}"
    write_video(path, [np.roll(scene(0), 2 * n, axis=1) for n in range(20)], 10)
    frames = list(decode_frames(path))
    assert [frame.seconds for frame in frames] == pytest.approx(np.arange(20) / 10)
    assert np.abs(frames[7].rgb().astype(int) - np.roll(scene(0), 14, axis=1)).mean() < 6


def test_unreadable_files_say_why(tmp_path):
    (tmp_path / "empty.mp4").touch()
    (tmp_path / "text.mp4").write_text("not a video\n" * 100)
    with wave.open(str(tmp_path / "sound.mp4"), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(bytes(8000))
    for name in ("empty.mp4", "text.mp4", "sound.mp4", "absent.mp4"):
        with pytest.raises(VideoError, match=name):
            list(decode_frames(tmp_path / name))


def test_a_playlist_opens_no_other_file(tmp_path):
    write_video(tmp_path / "other.mp4", [scene(0)], 10)
    (tmp_path / "list.mp4").write_text("ffconcat version 1.0\nfile other.mp4\n")
    with pytest.raises(VideoError):
        list(decode_frames(tmp_path / "list.mp4"))


def test_folders_are_searched_through_links_without_looping(tmp_path):
    for name in ("top/b.MP4", "top/.hidden.mp4", "top/notes.txt", "elsewhere/a.avi"):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).touch()
    top = tmp_path / "top"
    (top / "linked").symlink_to(tmp_path / "elsewhere")
    (top / "loop").symlink_to(top)
    assert expand_videos([top]) == [top / "b.MP4", top / "linked" / "a.avi"]


def test_a_folder_without_videos_is_an_error(tmp_path):
    with pytest.raises(InputError, match="no video files"):
        expand_videos([tmp_path])


def test_generated_clips_have_sound(shapes):
    with av.open(str(shapes / "videos" / "clip000.mp4")) as container:
        samples = np.hstack([frame.to_ndarray() for frame in container.decode(audio=0)])
    assert samples.size >= 32_000
    assert samples.std() > 0.05


@needs_data
def test_rotated_videos_come_out_upright():
    assert next(decode_frames(DATA / "odd-videos" / "video_90.mov")).rgb().shape == (568, 320, 3)
