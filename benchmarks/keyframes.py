"""`keyframes` on MSVD clips, whole process."""

import json

from benchmarks.samples import Samples
from benchmarks.timing import command, in_turns, print_header, print_row, process, reelcap_json
from components.media.discover import expand_videos


def main(samples: Samples) -> None:
    videos = expand_videos([samples.msvd])
    found = [row["frames"] for row in reelcap_json("keyframes", *videos)]  # and warms the caches
    print_header()
    for chosen in (videos[:1], videos):
        peers = {"PySceneDetect": "scenes", "decoding alone, a video a core": "decode"}
        works = [command(f"benchmarks.peers.{module}", *chosen) for module in peers.values()]
        ours, *theirs = in_turns([command("reelcap", "keyframes", *chosen), *works], 7)
        same = process("benchmarks.peers.keyframes", *chosen)
        for peer, took in [
            *zip(peers, theirs, strict=True),
            ("the same rule on OpenCV and pytorch-msssim", same.seconds),
        ]:
            print_row(f"`keyframes`, {len(chosen)} of {len(videos)} clips", ours, peer, took)

    pairs = zip(found, map(json.loads, same.output.splitlines()), strict=True)
    near = [min(abs(a - b) for b in other) <= 2 for own, other in pairs for a in own]
    print(f"\n{sum(near)} of our {len(near)} keyframes are within 2 frames of one of the peer's.")
