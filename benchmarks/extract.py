"""python -m benchmarks.extract siglip|siglip-av VIDEO_FOLDER CLIP_COUNT..."""

import csv
import sys
import tempfile
from pathlib import Path

from benchmarks.timing import print_header, print_row, process_seconds
from components.extractors.weights import network_folder
from components.media.discover import expand_videos
from workflows.presets import load_feature_set

PEERS = {"siglip": "extract", "siglip-av": "streams"}


def main(set_name: str, folder: str, *counts: str) -> None:
    streams = load_feature_set(set_name).streams.values()
    networks = [network_folder(stream) for stream in streams]
    print_header()
    for count in map(int, counts):
        videos = [video.absolute() for video in expand_videos([folder])[:count]]
        with tempfile.TemporaryDirectory() as scratch:
            with (Path(scratch) / "clips.csv").open("w", newline="") as file:
                csv.writer(file).writerows([("video", "caption"), *((v, "x") for v in videos)])
            ours = process_seconds(
                "reelcap", "extract", scratch, "--features", set_name, "frames.method=uniform"
            )
        peer = process_seconds(f"benchmarks.peers.{PEERS[set_name]}", *networks, *videos)
        work = f"`extract`, {len(videos)} clips, `{set_name}` on 8 even frames"
        print_row(work, ours, "OpenCV and transformers, a clip at a time", peer)


if __name__ == "__main__":
    main(*sys.argv[1:])
