"""python -m benchmarks.keyframes VIDEO_FOLDER"""

import sys
from concurrent.futures import ThreadPoolExecutor

from benchmarks.peers import keyframes as same_rule
from benchmarks.timing import print_header, print_row, process_seconds, seconds
from components.media.decode import decode_frames
from components.media.discover import expand_videos
from infra.budget import usable_cpus
from workflows.keyframes import keyframes


def main(folder: str) -> None:
    videos = expand_videos([folder])
    work = f"Keyframes of {len(videos)} clips"
    found = [row["frames"] for row in keyframes([folder])]  # which also warms the caches
    same_rule.keyframes(videos[0])

    def decode_alone() -> None:
        with ThreadPoolExecutor(usable_cpus()) as pool:
            list(pool.map(lambda video: sum(1 for _ in decode_frames(video)), videos))

    print_header()
    ours, theirs = seconds(lambda: keyframes([folder]), 5), []
    peer = seconds(lambda: theirs.extend(map(same_rule.keyframes, videos)))
    print_row(f"{work}, in process", ours, "the same rule on OpenCV and pytorch-msssim", peer)
    print_row(f"{work}, in process", ours, "decoding alone", seconds(decode_alone, 5))
    for label, chosen in ((work, videos), ("Keyframes of 1 clip", videos[:1])):
        ours = process_seconds("reelcap", "keyframes", *chosen, repeats=3)
        for name, module in (("the same rule", "keyframes"), ("PySceneDetect", "scenes")):
            peer = process_seconds(f"benchmarks.peers.{module}", *chosen)
            print_row(f"{label}, whole process", ours, name, peer)

    pairs = zip(found, theirs, strict=True)
    near = [min(abs(a - b) for b in other) <= 2 for own, other in pairs for a in own]
    print(f"\n{sum(near)} of our {len(near)} keyframes are within 2 frames of one of the peer's.")


if __name__ == "__main__":
    main(*sys.argv[1:])
