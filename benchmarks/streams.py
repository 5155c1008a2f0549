"""`extract` with SigLIP, X-CLIP and Whisper, whole process."""

from benchmarks.samples import Samples, as_dataset
from benchmarks.timing import new_home, print_header, print_row, process
from components.extractors.weights import network_folder
from components.media.discover import expand_videos
from workflows.config.presets import load_feature_set


def main(samples: Samples) -> None:
    networks = list(map(network_folder, load_feature_set("siglip-av").streams.values()))
    print_header()
    for count in (2, 10):
        videos = expand_videos([samples.with_sound])[:count]
        with new_home() as home:
            options = "--features", "siglip-av", "frames.method=uniform"
            ours = process("reelcap", "extract", as_dataset(videos, home), *options).seconds
        theirs = process("benchmarks.peers.streams", *networks, *videos).seconds
        work = f"`extract --features siglip-av`, {len(videos)} clips"
        print_row(work, ours, "OpenCV, PyAV and transformers", theirs)
