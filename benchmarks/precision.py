"""How near each network's 8-bit features are to its fp32 ones."""

import time
from dataclasses import replace

import numpy as np
import torch

from benchmarks.samples import Samples
from benchmarks.timing import print_cells
from components.data.feature_set import FeatureSet, Stream
from components.data.frame_rule import FrameRule
from components.extractors.running import INT8_NETWORKS
from components.extractors.stages import FrameStage, NetworkStage, VideoJob
from components.extractors.weights import pinned
from components.media.discover import expand_videos

_KINDS = {"xclip": "motion", "whisper": "audio", "SmolVLM": "tokens"}


def main(samples: Samples) -> None:
    heard = expand_videos([samples.with_sound])
    print_cells("Network", "Steps", "Mean cosine", "Least", "Speed", header=True)
    for network in (*INT8_NETWORKS, "facebook/dinov2-small"):  # which falls just short
        kind = next((kind for word, kind in _KINDS.items() if word in network), "image")
        videos = heard if kind == "audio" else expand_videos([samples.msvd])
        stream = Stream(network, kind=kind, count=1 if kind == "motion" else None)
        features = pinned(FeatureSet("one", {"s": stream}, FrameRule("uniform", 2)))
        jobs, steps, times = (
            FrameStage.for_features(features)([VideoJob(v, ("s",)) for v in videos]),
            [],
            [],
        )
        for precision in ("fp32", "int8"):
            own = replace(features.streams["s"], precision=precision)
            stage = NetworkStage(replace(features, streams={"s": own}))
            first, *copies = (
                replace(j, inputs=dict(j.inputs), features={}) for j in jobs[:1] + jobs
            )
            stage([first])
            started = time.perf_counter()
            done = stage(copies)
            times.append(time.perf_counter() - started)
            steps.append(torch.from_numpy(np.concatenate([j.features["s"].values for j in done])))
        alike = torch.cosine_similarity(*steps)
        figures = f"{alike.mean():.4f}", f"{alike.min():.4f}", f"{times[0] / times[1]:.1f}×"
        print_cells(f"`{network}`", len(alike), *figures)
