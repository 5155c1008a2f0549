"""Odd videos, made and rendered by the ffmpeg program, which shares no code with ours."""

import shlex
import subprocess

import numpy as np
from PIL import Image

from tests.helpers import scene


def ffmpeg(arguments, **paths):
    words = [word.format(**paths) for word in shlex.split(arguments)]
    done = subprocess.run(["ffmpeg", "-v", "error", "-y", *words], capture_output=True)
    assert not done.returncode, done.stderr.decode()
    return done.stdout


def encoded(path, options="", picture=None, frames=3):
    """A still picture, as a video."""
    Image.fromarray(scene(0) if picture is None else picture).save(still := path.parent / "in.png")
    ffmpeg(
        f"-loop 1 -r 10 -i {{still}} -frames:v {frames} {options} {{out}}", still=still, out=path
    )
    return path


def counting(path, seconds, options="-g 25"):
    """At 10 frames/s, each brighter than the last. Second s has a tone of 200 + 50·s Hz."""
    picture = f"color=s=64x48:r=10:d={seconds},format=gray,geq='mod(N,200)+20',format=yuv420p"
    sound = f"aevalsrc='0.3*sin(2*PI*t*(200+50*floor(t)))':d={seconds}:s=16000"
    ffmpeg(f'-f lavfi -i "{picture}" -f lavfi -i "{sound}" {options} {{out}}', out=path)
    return path


def rendered(path, shape, filters="null"):
    """The first frame."""
    data = ffmpeg(f"-i {{path}} -vf {filters} -frames:v 1 -pix_fmt rgb24 -f rawvideo -", path=path)
    return np.frombuffer(data, np.uint8).reshape(shape)


def gap(picture, other):
    assert picture.shape == other.shape
    return np.abs(picture.astype(int) - other).mean()
