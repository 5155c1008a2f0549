"""python -m benchmarks.startup MODEL_FOLDER VIDEO DATASET

The model must be one that was trained on SigLIP features.
"""

import sys
from pathlib import Path

import reelcap
from benchmarks.timing import print_header, print_row, process_seconds, seconds
from components.extractors.weights import network_folder
from workflows.presets import load_feature_set


def main(model: str, video: str, dataset: str) -> None:
    network = network_folder(load_feature_set("siglip").streams["image"])
    print_header()
    ours = process_seconds("reelcap", "caption", model, video, "frames.method=uniform", repeats=3)
    work = "`caption` of 1 clip, whole process"
    for peer, videos in (
        ("importing and loading SigLIP", []),
        ("SigLIP's features alone", [video]),
    ):
        print_row(
            work,
            ours,
            peer,
            process_seconds("benchmarks.peers.extract", network, *videos, repeats=3),
        )

    loaded = reelcap.load(model)
    print(
        f"\nA loaded model's `caption` of 1 clip: {seconds(lambda: loaded.caption(video), 3):.2f} s"
    )
    for arguments in (["--help"], ["inspect", dataset]):
        took = process_seconds("reelcap", *arguments, repeats=5)
        print(f"`reelcap {' '.join(Path(word).name for word in arguments)}`: {took:.2f} s")


if __name__ == "__main__":
    main(*sys.argv[1:])
