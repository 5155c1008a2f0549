"""python -m benchmarks.extract VIDEO_FOLDER CLIP_COUNT..."""

import csv
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import print_header, print_row, process_seconds
from components.extractors.weights import network_folder
from components.media.discover import expand_videos
from workflows.presets import load_feature_set


def main(folder: str, *counts: str) -> None:
    network = network_folder(load_feature_set("siglip").streams["image"])
    print_header()
    for count in map(int, counts):
        videos = [video.absolute() for video in expand_videos([folder])[:count]]
        with tempfile.TemporaryDirectory() as scratch:
            with (Path(scratch) / "clips.csv").open("w", newline="") as file:
                csv.writer(file).writerows([("video", "caption"), *((v, "x") for v in videos)])
            ours = process_seconds("reelcap", "extract", scratch, "frames.method=uniform")
        peer = process_seconds("benchmarks.peers.extract", network, *videos)
        work = f"`extract`, {len(videos)} clips, SigLIP on 8 even frames"
        print_row(work, ours, "OpenCV and transformers, a clip at a time", peer)


if __name__ == "__main__":
    main(*sys.argv[1:])
