"""`extract` with SigLIP, whole process, from an empty store."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import torch

from benchmarks.samples import Samples, as_dataset
from benchmarks.timing import new_home, print_header, print_rates, print_row, process, seconds
from components.datasets.loading import load_dataset
from components.extractors.kinds import load_network
from components.extractors.running import NetworkRunner, precision_for
from components.extractors.weights import network_folder
from components.hardware.devices import best_device
from components.media.discover import expand_videos
from infra.process import tune_process
from infra.ray.budget import usable_cpus
from infra.stores.feature_store import read_entries
from workflows.config.presets import load_feature_set, override_features
from workflows.features.extraction import ensure_features

FRAMES = 8


def bare_rate(threads: int) -> float:
    """Images a second of the network as reelcap runs it, with nothing else to do."""
    tune_process()
    torch.set_num_threads(threads)
    stream, device = load_feature_set("siglip").streams["image"], best_device()
    run = NetworkRunner(load_network(stream, device), device, precision_for(stream, device))
    images = np.random.default_rng(0).standard_normal((32, 3, 224, 224), np.float32)
    run([images[:FRAMES]])
    return len(images) / seconds(lambda: run([images]), 3)


def cosines(table: Path, exact: Path) -> np.ndarray:
    """Of each stored frame with the peer's."""
    dataset = load_dataset(table)
    features = override_features(load_feature_set("siglip"), {"frames": {"method": "uniform"}})
    splits, theirs = ensure_features(dataset, dataset.clips, features).splits, np.load(exact)
    pairs = [
        (own.values, theirs[stored.clips[place].video.stem])
        for stored in splits.values()
        for place, own in read_entries(stored.entries["image"])
    ]
    ours, exact = (torch.from_numpy(np.concatenate(side)) for side in zip(*pairs, strict=True))
    return torch.cosine_similarity(ours, exact).numpy()


def main(samples: Samples) -> None:
    network = network_folder(load_feature_set("siglip").streams["image"])
    spawn, cores = multiprocessing.get_context("spawn"), usable_cpus()
    with ProcessPoolExecutor(cores, spawn) as pool:  # which also fills numba's cache
        bare = sum(pool.map(bare_rate, [1] * cores))
    msvd, msrvtt = expand_videos([samples.msvd]), expand_videos([samples.msrvtt])
    print_header()
    for rule, videos in (
        *(("ms-ssim", msvd[:1]), ("ms-ssim", msvd)),
        *(("uniform", msrvtt[:4]), ("uniform", msrvtt[-200:])),
    ):
        with new_home() as home:
            table, exact = as_dataset(videos, home), home / "exact.npz"
            ours = process("reelcap", "extract", table, f"frames.method={rule}").seconds
            theirs = process("benchmarks.peers.extract", network, rule, exact, *videos).seconds
            peer = "OpenCV and transformers" + ", with pytorch-msssim" * (rule == "ms-ssim")
            print_row(f"`extract`, {len(videos)} clips, {rule}", ours, peer, theirs)
            if len(videos) == 200:
                rate, alike = FRAMES * len(videos) / ours, cosines(table, exact)
    print_rates("The same, in images", rate, "its network alone, a process a core", bare)
    print(f"\nCosine with the peer's features: mean {alike.mean():.4f}, least {alike.min():.4f}.")
