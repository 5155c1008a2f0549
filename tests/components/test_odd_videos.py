import itertools
import subprocess
import sys

import av
import numpy as np
import pytest

from components.base.errors import VideoError
from components.data.frame_rule import FrameRule
from components.data.span import Span
from components.keyframes.picking import PickedFrames
from components.media import container
from components.media.decode import Findings, decode_frames
from components.media.sound import read_sound
from tests.helpers import DATA, needs_data, scene
from tests.videos import counting, encoded, ffmpeg, gap, rendered

PICTURE = scene(0)
TO_HDR = (
    "-vf format=gbrp,zscale=tin=bt709:pin=bt709:rin=full:t={0}:p=bt2020:m=bt2020nc:r=limited:"
    "npl=203,format=yuv420p10le -color_trc {0} -color_primaries bt2020 -colorspace bt2020nc"
)
TONE_MAPPED = (
    "zscale=t=linear:npl=203,format=gbrpf32le,zscale=p=bt709,"
    "tonemap=mobius:param=0.75:desat=0:peak=49,zscale=t=bt709:r=full,format=gbrp"
)


def first_picture(path):
    return next(decode_frames(path)).rgb()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", "-c:v libx264 -pix_fmt yuv420p"),
        ("a.avi", "-c:v mpeg4 -q:v 2"),
        ("a.mkv", "-c:v libx265 -pix_fmt yuv420p10le -x265-params log-level=none"),
        ("a.webm", "-c:v libvpx-vp9 -pix_fmt yuv420p"),
        ("av1.mkv", "-c:v libaom-av1 -cpu-used 8 -pix_fmt yuv420p"),
        ("A CLIP.MOV", "-c:v prores_ks"),
        ("клип 映像 فيلم.ts", "-c:v mpeg2video -q:v 2"),
        ("a.gif", "-vf split[a][b];[a]palettegen[p];[b][p]paletteuse -t 0.3"),
        ("full.mp4", "-vf scale=out_range=full -pix_fmt yuvj420p"),
        ("full.webm", "-vf scale=out_range=full -pix_fmt yuv420p -color_range pc"),
        ("709.mp4", "-vf scale=out_color_matrix=bt709 -pix_fmt yuv420p -colorspace bt709"),
        ("pq.mp4", TO_HDR.format("smpte2084")),
        ("hlg.mp4", TO_HDR.format("arib-std-b67")),
        ("wide pixels.mp4", "-vf scale=64:96,setsar=2"),
        ("narrow pixels.mkv", "-vf scale=256:96,setsar=1/2"),
    ],
)
def test_each_encoding_gives_back_the_picture(tmp_path, name, options):
    if name.endswith("gif"):  # a palette needs the end of its input
        ffmpeg(
            f"-i {{a}} {options} {{b}}",
            a=encoded(tmp_path / "a.mkv", "-c:v ffv1"),
            b=tmp_path / name,
        )
    else:
        encoded(tmp_path / name, f"-crf 8 -b:v 0 {options}" if "q:v" not in options else options)
    # A palette is coarse, and ffmpeg applies HLG's gamma to each colour, not to the luminance.
    limit = 9 if name in ("hlg.mp4", "a.gif") else 3.5
    assert gap(first_picture(tmp_path / name), PICTURE) < limit


@pytest.mark.parametrize(
    ("degrees", "mirrored"), list(itertools.product((0, 90, 180, 270), (0, 1)))
)
def test_turned_and_mirrored_videos_are_as_ffmpeg_shows_them(tmp_path, degrees, mirrored):
    with av.open(str(path := tmp_path / "a.mp4"), "w") as file:
        track = file.add_stream("libx264", 10, width=128, height=96)
        track.set_display_rotation(degrees, hflip=bool(mirrored))
        file.mux(track.encode(av.VideoFrame.from_ndarray(PICTURE, "rgb24")) + track.encode())
    ours = first_picture(path)
    assert ours.shape[:2] == ((128, 96) if degrees % 180 else (96, 128))
    assert gap(ours, rendered(path, ours.shape)) < 2


def test_interlaced_motion_leaves_no_comb(tmp_path):
    woven = PICTURE.copy()
    woven[1::2] = scene(1)[1::2]
    path = encoded(
        tmp_path / "a.ts",
        "-vf setfield=tff,scale=interl=1,format=yuv420p -flags +ildct+ilme -q:v 2",
        woven,
    )
    assert gap(first_picture(path), PICTURE) < 5 and gap(woven, PICTURE) > 20


@pytest.mark.parametrize("size", [(1, 1), (2, 2), (3, 5), (321, 241), (2000, 4)])
def test_one_frame_of_any_size(tmp_path, size):
    path = encoded(
        tmp_path / "a.mkv", f"-s {size[0]}x{size[1]} -c:v ffv1 -pix_fmt yuv444p", frames=1
    )
    for method in ("ms-ssim", "uniform"):
        assert next(PickedFrames(path, FrameRule(method)).pictures()).shape == (*size[::-1], 3)


def test_joined_broadcasts_keep_one_size_and_a_rising_clock(tmp_path):
    parts = [
        encoded(tmp_path / "a.ts", f"-s {size}", frames=30).read_bytes()
        for size in ("128x96", "64x32")
    ]
    (tmp_path / "both.ts").write_bytes(b"".join(parts))
    frames = list(decode_frames(tmp_path / "both.ts"))
    assert len(frames) >= 59  # FFmpeg loses one at the join
    assert [frame.seconds for frame in frames] == pytest.approx(np.arange(len(frames)) / 10)
    assert {frame.rgb().shape for frame in frames} == {(96, 128, 3)}
    assert {f.raw.width for f in decode_frames(tmp_path / "both.ts", span=Span(4.5, 6))} == {64}


@pytest.mark.parametrize("as_attachment", [True, False])
def test_cover_art_is_passed_over(tmp_path, as_attachment):
    video = encoded(tmp_path / "video.mp4", "-crf 8")
    cover = encoded(tmp_path / "cover.jpg", "-s 512x512", scene(1), 1)
    flag, path = (
        "-disposition:v:0 attached_pic" * as_attachment,
        tmp_path / ("a.mp4" if as_attachment else "a.mkv"),
    )
    ffmpeg(f"-i {{a}} -i {{b}} -map 0 -map 1 -c copy {flag} {{c}}", a=cover, b=video, c=path)
    assert gap(first_picture(path), PICTURE) < 3


@pytest.mark.parametrize(
    "options", ["-output_ts_offset 7", "-live 1", "-output_ts_offset 7 -f mp4"]
)
def test_times_come_from_timestamps(tmp_path, options):
    """A variable rate, with a late start or with no duration in the header."""
    path = encoded(tmp_path / "a.mkv", f"-vf setpts=N*N/10/TB -vsync vfr {options}", frames=6)
    frames = list(decode_frames(path, findings=(findings := Findings())))
    assert [frame.seconds for frame in frames] == pytest.approx(np.arange(6) ** 2 / 10)
    assert findings.warning() is None
    [still] = decode_frames(path, span=Span(1.0, 1.5))
    assert still.raw.time == frames[3].raw.time


@pytest.mark.parametrize("suffix", [".mp4", ".mkv", ".avi", ".ts", ".webm"])
def test_a_segment_has_its_own_frames_and_sound(tmp_path, suffix):
    path = counting(
        tmp_path / f"a{suffix}",
        16,
        "-g 25 -deadline realtime -q:v 2" + " -c:a pcm_s16le" * (suffix == ".avi"),
    )
    whole = [frame.luma(8, 8).mean() for frame in decode_frames(path)]
    for start, end in [(0, 1), (2.5, 3.2), (11, 12), (15.5, 99)]:
        frames = list(decode_frames(path, span=Span(start, end)))
        assert [f.luma(8, 8).mean() for f in frames] == whole[round(10 * start) : round(10 * end)]
        assert frames[1].seconds == pytest.approx(0.1)
    [(seconds, samples)] = read_sound(path, 16_000, 10**6, 4, Span(11, 12))
    assert (seconds, len(samples)) == (0, 16_000)
    assert np.abs(np.fft.rfft(samples)).argmax() == pytest.approx(200 + 50 * 11, abs=2)
    with pytest.raises(VideoError, match=r"ends at 16\.\d s, before its segment starts at 20 s"):
        list(decode_frames(path, span=Span(20, 21)))


def noisy(path, options=""):
    source = "testsrc2=s=160x120:r=20:d=4"
    ffmpeg(f"-f lavfi -i {source} -g 10 {options} {{out}}", out=path)
    return path.read_bytes()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.mp4", "-movflags +faststart"),
        ("a.mkv", ""),
        ("a.avi", ""),
        ("a.webm", "-deadline realtime"),
    ],
)
def test_a_cut_off_file_gives_what_it_has_and_says_so(tmp_path, name, options):
    whole = noisy(path := tmp_path / name, options)
    assert PickedFrames(path, FrameRule()).findings.warning() is None
    path.write_bytes(whole[: len(whole) * 6 // 10])
    picked = PickedFrames(path, FrameRule("uniform"))
    assert 25 < len(picked.seconds) < 60 and len(list(picked.pictures())) == 8
    assert "cut off" in picked.findings.warning()


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("name", ["a.mp4", "a.ts"])
def test_damaged_frames_are_passed_over_and_counted(tmp_path, name, threads):
    data = bytearray(noisy(path := tmp_path / name))
    data[len(data) // 2 : len(data) // 2 + 1500] = np.random.default_rng(0).bytes(1500)
    path.write_bytes(data)
    picked = PickedFrames(path, FrameRule(), threads=threads)
    assert len(picked.seconds) > 60 and picked.seconds[-1] > 3.8 and list(picked.pictures())
    assert "damaged frames" in picked.findings.warning()


def test_what_is_no_video_says_what_it_is(tmp_path, monkeypatch):
    (tmp_path / "empty.mp4").touch()
    ffmpeg("-f lavfi -i sine=d=1 {out}", out=tmp_path / "sound.mp4")
    encoded(tmp_path / "part.ts")
    (tmp_path / "list.mp4").write_text(
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\npart.ts\n#EXT-X-ENDLIST\n"
    )
    monkeypatch.setattr(container, "MOST_PIXELS", 100)
    reasons = {
        "empty.mp4": "is empty",
        "sound.mp4": "no video track",
        "list.mp4": "no video format",
        "part.ts": "over the limit",
    }
    for name, reason in reasons.items():
        with pytest.raises(VideoError, match=f"{name}.*{reason}"):
            first_picture(tmp_path / name)


def peak_megabytes(path):
    code = (
        "import sys, pathlib; from components.keyframes import picking;"
        "picked = picking.PickedFrames(pathlib.Path(sys.argv[1]), picking.FrameRule());"
        "sum(1 for _ in picked.pictures());"
        "print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])"
    )
    return int(subprocess.check_output([sys.executable, "-c", code, path])) / 1000


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_memory_does_not_grow_with_length_or_size(tmp_path):
    ffmpeg(
        "-f lavfi -i testsrc2=s=320x240:r=2:d=60 -preset ultrafast {out}",
        out=tmp_path / "minute.mp4",
    )
    ffmpeg("-stream_loop 59 -i {a} -c copy {b}", a=tmp_path / "minute.mp4", b=tmp_path / "hour.mp4")
    ffmpeg(
        "-f lavfi -i testsrc2=s=3840x2160:r=25:d=2 -preset ultrafast {out}", out=tmp_path / "4k.mp4"
    )
    assert peak_megabytes(tmp_path / "hour.mp4") < 1000 > peak_megabytes(tmp_path / "4k.mp4")


@needs_data
def test_real_odd_videos_are_as_ffmpeg_shows_them():
    paths = [path for path in (DATA / "odd-videos").iterdir() if "LICENSE" not in path.name]
    assert len(paths) >= 12
    for path in paths:
        picked = PickedFrames(path, FrameRule())
        ours = next(picked.pictures([0]))
        assert (
            gap(ours, rendered(path, ours.shape, TONE_MAPPED if "hdr" in path.name else "null")) < 3
        ), path
        assert picked.findings.warning() is None, path
        assert picked.seconds[0] == 0 and all(np.diff(picked.seconds) > 0)
