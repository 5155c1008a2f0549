"""How well `search` and `check` do on MSR-VTT's test clips, and a query over a million frames."""

import json

import faiss
import numpy as np
import torch
from scipy.stats import mannwhitneyu
from torch.nn.functional import normalize

import reelcap
from benchmarks.samples import Samples
from benchmarks.timing import in_turns, new_home, print_header, print_row, seconds
from components.datasets.loading import load_dataset
from components.matching.clip_search import ClipSearch
from workflows.config.presets import load_feature_set
from workflows.matching.matcher import Matcher

CLIPS, FRAMES, OTHERS, TOP = 125_000, 8, 5, 10


def accuracy(samples: Samples, folder) -> None:
    clips = load_dataset(samples.msrvtt).split("test")
    (videos := folder / "videos").mkdir()
    for clip in clips:
        (videos / clip.video.name).symlink_to(clip.video)
    found = reelcap.search(videos, [clip.captions[0] for clip in clips], top=1)
    firsts = (row["results"][0]["video"] for row in found)
    right = sum(name.endswith(f"/{c.video.name}") for name, c in zip(firsts, clips, strict=True))
    print(f"`search` finds the clip first for {right / len(clips):.1%} of first captions.")

    pairs = [(c, clips[n - 11 * k]) for n, c in enumerate(clips) for k in range(1 + OTHERS)]
    rows = [{"video": clip.video.name, "caption": other.captions[0]} for clip, other in pairs]
    (folder / "pairs.json").write_text(json.dumps(rows))
    own, sides = {(clip.video.name, clip.captions[0]) for clip in clips}, {True: [], False: []}
    for row in reelcap.check(folder / "pairs.json").rows:
        sides[(row["clip"], row["caption"]) in own].append(row["match"])
    area = mannwhitneyu(sides[True], sides[False]).statistic / len(sides[True]) / len(sides[False])
    print(f"`check` tells a clip's first caption from {OTHERS} others' with AUC {area:.3f}.\n")


def million_frames(samples: Samples) -> None:
    """Each made-up clip is a random blend of three real ones, so that it lies where clips do."""
    with np.load(samples.msrvtt_features) as stored:
        real = np.stack([stored[name] for name in stored.files]).astype(np.float32)
    random, matcher = np.random.default_rng(0), Matcher(load_feature_set("siglip"))
    texts = matcher.texts
    blends = (
        np.tensordot(random.dirichlet([1] * 3).astype("f"), real[random.choice(len(real), 3)], 1)
        for _ in range(CLIPS)
    )
    frames = matcher.frames([FRAMES] * CLIPS, enumerate(blends), real.shape[2])
    search, exact = ClipSearch(frames, [()] * CLIPS), faiss.IndexFlatIP(real.shape[2])
    for chunk in frames.vectors.split(2**16):
        exact.add(chunk.float().numpy())
    queries = [clip.captions[0] for clip in load_dataset(samples.msrvtt).split("val")[:20]]
    vectors = normalize(texts.unstored(queries))
    pairs = list(zip(queries, vectors, strict=True))
    works = [
        lambda: [search.best(query, vector, TOP) for query, vector in pairs],
        lambda: [exact.search(vector[None].numpy(), TOP) for vector in vectors],
    ]
    ours, theirs = (took / len(queries) for took in in_turns(works, 1))
    print_header()
    print_row("A query over a million frames", ours, "FAISS's exact index", theirs)
    best = frames.fits(torch.arange(CLIPS), vectors).topk(TOP, dim=0).indices.T.tolist()
    hits = (clip in own for own, found in zip(best, works[0](), strict=True) for clip, _ in found)
    print(f"\nIt finds {sum(hits) / TOP / len(queries):.0%} of the best {TOP} of all the clips.")
    print(f"Reading the query takes {seconds(lambda: texts.unstored(queries[:1]), 5):.3f} s more.")


def main(samples: Samples) -> None:
    with new_home() as home:
        accuracy(samples, home)
        million_frames(samples)
