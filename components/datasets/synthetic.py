"""A dataset made from nothing: real video files of a moving shape with a sound, and captions."""

import csv
import itertools
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from skimage import draw

from components.base.progress import progress
from components.io.transfer import written_atomically
from components.media.encode import SAMPLE_RATE, write_video

ANNOTATIONS = "captions.csv"
_SIDE, _FRAMES, _FRAME_RATE = 128, 16, 8

_COLOURS = {
    "red": (225, 40, 40),
    "green": (40, 190, 60),
    "blue": (50, 90, 240),
    "yellow": (240, 220, 40),
}
_CORNERS = {"circle": 40, "square": 4, "triangle": 3}
_MOTIONS = ("grows", "shrinks", "slides")
_SOUNDS = ("beep", "hum", "hiss", "siren")
_SENTENCES = (
    "a {colour} {shape} {motion} with a {sound}",
    "a {colour} {shape} {motion} while a {sound} plays",
    "the {colour} {shape} {motion} to the sound of a {sound}",
    "there is a {sound} as a {colour} {shape} {motion}",
)


class _Scene(NamedTuple):
    colour: str
    shape: str
    motion: str
    sound: str


def generate_dataset(folder: Path, clips: int, seed: int = 0) -> None:
    """Of every six clips, four are for training, one for validation and one for test."""
    random = np.random.default_rng(seed)
    looks = list(itertools.product(_COLOURS, _CORNERS, _MOTIONS))
    splits = ["train"] * (clips - 2 * (clips // 6)) + ["val", "test"] * (clips // 6)
    order = np.concatenate([random.permutation(len(looks)) for _ in range(clips // len(looks) + 1)])
    rows = [("video", "caption", "split")]
    (folder / "videos").mkdir(parents=True, exist_ok=True)
    with progress("Drawing clips", clips, "clips") as bar:
        for number, split in enumerate(splits):
            scene = _Scene._make([*looks[order[number]], str(random.choice(_SOUNDS))])
            name = f"videos/clip{number:03d}.mp4"
            write_video(folder / name, _pictures(scene, random), _FRAME_RATE, _sound(scene, random))
            rows += [(name, sentence.format(**scene._asdict()), split) for sentence in _SENTENCES]
            bar.advance()
    # Written last, so a folder that has the annotations is complete.
    with written_atomically(folder / ANNOTATIONS) as draft, draft.open("w", newline="") as file:
        csv.writer(file).writerows(rows)


def _pictures(scene: _Scene, random: np.random.Generator) -> Iterator[NDArray[np.uint8]]:
    background, centre = random.integers(20, 90), random.uniform(0.42, 0.58, 2)
    radii = {"grows": (0.12, 0.38), "shrinks": (0.38, 0.12), "slides": (0.22, 0.22)}[scene.motion]
    travel = np.array([0, random.choice([-0.4, 0.4]) if scene.motion == "slides" else 0])
    corners = _CORNERS[scene.shape]
    angles = (np.arange(corners) + 0.5) * 2 * np.pi / corners + random.uniform(-0.15, 0.15)
    outline = np.stack([np.cos(angles), np.sin(angles)], axis=1)
    for done in np.linspace(0, 1, _FRAMES):
        points = centre + (done - 0.5) * travel + np.interp(done, (0, 1), radii) * outline
        picture = np.full((_SIDE, _SIDE, 3), background, np.uint8)
        inside = draw.polygon(points[:, 0] * _SIDE, points[:, 1] * _SIDE, picture.shape)
        picture[inside] = _COLOURS[scene.colour]
        yield picture


def _sound(scene: _Scene, random: np.random.Generator) -> NDArray[np.float32]:
    seconds = np.arange(SAMPLE_RATE * _FRAMES // _FRAME_RATE) / SAMPLE_RATE
    turns = 2 * np.pi * random.uniform(0.9, 1.1) * seconds
    waves: dict[str, Any] = {
        "beep": np.sin(1500 * turns) * (np.sin(3 * turns) > 0),
        "hum": (np.sin(110 * turns) + np.sin(220 * turns)) / 2,
        "hiss": random.uniform(-1, 1, len(seconds)),
        "siren": np.sin(800 * turns + 200 * np.sin(1.5 * turns)),
    }
    return np.asarray(random.uniform(0.2, 0.5) * waves[scene.sound], np.float32)
