"""PyAV decoding every frame and doing nothing with it, a video a core: VIDEO..."""

import os
import sys
from concurrent.futures import ThreadPoolExecutor

import av


def count_frames(video: str) -> int:
    with av.open(video) as container:
        return sum(1 for _ in container.decode(video=0))


if __name__ == "__main__":
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        print(sum(pool.map(count_frames, sorted(sys.argv[1:], key=os.path.getsize, reverse=True))))
