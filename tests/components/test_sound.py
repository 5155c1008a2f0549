import av
import numpy as np
import pytest

from components.base.errors import VideoError
from components.media.sound import read_sound
from tests.helpers import DATA, needs_data, scene, write_with_sound

RATE = 16_000


def pitch(samples):
    return np.abs(np.fft.rfft(samples)).argmax() * RATE / len(samples)


@pytest.mark.parametrize(
    ("name", "codec", "rate", "layout"),
    [
        ("a.mp4", "aac", 44_100, "stereo"),
        ("a.mp4", "libmp3lame", 22_050, "mono"),
        ("a.mkv", "libopus", 48_000, "stereo"),
        ("a.mkv", "flac", 96_000, "stereo"),
        ("a.mkv", "ac3", 48_000, "5.1(side)"),
        ("a.avi", "pcm_u8", 8_000, "mono"),
        ("a.mov", "pcm_s24le", 11_025, "stereo"),
        ("a.ts", "mp2", 32_000, "stereo"),
    ],
)
def test_any_codec_and_rate_gives_the_same_tone(tmp_path, name, codec, rate, layout):
    path = write_with_sound(tmp_path / name, 2, codec=codec, rate=rate, layout=layout)
    [(start, samples)] = read_sound(path, RATE, 30 * RATE, 8)
    assert start == pytest.approx(0, abs=0.1)
    assert len(samples) / RATE == pytest.approx(2, abs=0.1)
    assert pitch(samples) == pytest.approx(440, abs=2)


def test_sound_that_starts_late_keeps_its_time(tmp_path):
    path = write_with_sound(tmp_path / "a.mkv", 1, codec="flac", starts_at=1.5)
    assert read_sound(path, RATE, RATE, 8)[0].seconds == pytest.approx(1.5, abs=0.01)


def test_a_long_track_is_heard_in_evenly_spaced_chunks(tmp_path):
    path = write_with_sound(tmp_path / "a.mkv", 21, codec="flac")
    chunks = read_sound(path, RATE, RATE, 6)
    assert [chunk.seconds for chunk in chunks] == pytest.approx([0, 4, 8, 12, 16, 20])


def test_a_track_that_changes_its_layout_is_read_whole(tmp_path):
    parts = [
        write_with_sound(tmp_path / f"{n}.ts", 1, "mp2", 32_000, n) for n in ("mono", "stereo")
    ]
    (tmp_path / "both.ts").write_bytes(b"".join(part.read_bytes() for part in parts))
    [chunk] = read_sound(tmp_path / "both.ts", RATE, 30 * RATE, 8)
    assert len(chunk.samples) / RATE == pytest.approx(2, abs=0.15)


def test_a_track_that_does_not_decode_is_reported(tmp_path):
    path = write_with_sound(tmp_path / "a.mkv", 2, codec="flac")
    with av.open(str(path)) as container:
        packets = [bytes(packet) for packet in container.demux(audio=0) if packet.size]
    whole = path.read_bytes()
    for packet in packets:
        whole = whole.replace(packet, b"\xff\xf8" + scene(0).tobytes()[: len(packet) - 2])
    path.write_bytes(whole)
    with pytest.raises(VideoError, match=r"a\.mkv: its sound doesn't decode"):
        read_sound(path, RATE, RATE, 8)


@needs_data
def test_real_clips_are_heard_for_as_long_as_they_last():
    videos = sorted((DATA / "with-sound").glob("*.mp4"))
    assert videos
    for video in videos:
        with av.open(str(video)) as container:
            duration = container.duration / av.time_base
        heard = sum(len(chunk.samples) for chunk in read_sound(video, RATE, 30 * RATE, 8)) / RATE
        assert heard == pytest.approx(duration, abs=0.5)
