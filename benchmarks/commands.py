"""The short commands, whole process: `caption`, `evaluate`, `inspect` and the like."""

import reelcap
from benchmarks.samples import Samples
from benchmarks.timing import (
    command,
    in_turns,
    new_home,
    print_cells,
    print_header,
    print_row,
    reelcap_json,
    seconds,
)
from components.extractors.weights import network_folder
from components.media.discover import expand_videos
from workflows.config.presets import load_feature_set


def beside(work: str, ours: tuple[object, ...], peers: dict[str, tuple[object, ...]]) -> None:
    theirs = [command(f"benchmarks.peers.{module}", *rest) for module, *rest in peers.values()]
    own, *times = in_turns([command("reelcap", *ours), *theirs], 3)
    for peer, took in zip(peers, times, strict=True):
        print_row(work, own, peer, took)


def main(samples: Samples) -> None:
    network = network_folder(load_feature_set("siglip").streams["image"])
    videos = expand_videos([samples.msvd])
    with new_home() as home:
        data = samples.imported()
        # Long enough for captions of the usual length.
        model = reelcap_json("train", "flagship", *data, "train.epochs=2")["model"]
        extract = "extract", network, "uniform", home / "features.npz"
        print_header()
        features = "OpenCV and transformers, features only"
        peers = {"importing transformers and loading SigLIP": extract}
        peers[features] = (*extract, videos[0])
        beside("`caption`, 1 clip", ("caption", model, videos[0]), peers)
        ours = seconds(command("reelcap", "caption", model, *videos))
        theirs = seconds(command("benchmarks.peers.extract", *extract[1:], *videos))
        print_row(f"`caption`, {len(videos)} clips", ours, features, theirs)

        print()
        print_cells("Without a peer", "reelcap", header=True)
        loaded = reelcap.load(model)
        took = seconds(lambda: loaded.caption(videos[0]), 3)
        print_cells("A loaded model's `caption`, 1 clip", f"{took:.2f} s")
        for work, status, *arguments in (
            ("`--help`", 0, "--help"),
            ("`features list`", 0, "features", "list"),
            (
                "`import-features`, 800 clips",
                0,
                "import-features",
                data[0],
                samples.msrvtt_features,
                *data[1:],
            ),
            ("`evaluate`, 140 clips", 0, "evaluate", model, samples.msrvtt),
            ("`train`, with an unknown key", 2, "train", "flagship", *data, "train.epoch=1"),
            ("`sweep`, with an unknown key", 2, "sweep", "methods", *data, "train.epoch=1"),
            ("`extract`, with an unknown set", 2, "extract", samples.msrvtt, "--features", "x"),
            ("`caption`, with an unknown key", 2, "caption", model, videos[0], "decode.bem=1"),
        ):
            print_cells(work, f"{seconds(command('reelcap', *arguments, status=status), 3):.2f} s")
