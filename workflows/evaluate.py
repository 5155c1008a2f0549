"""`reelcap evaluate`: captions a split and scores it."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from components.datasets.loading import load_dataset
from components.datasets.table import Dataset, parse_split
from components.decoding.captioning import generate_captions
from components.errors import InputError
from components.metrics.scorer import Scorer
from components.model_folder import SavedModel
from components.progress import note, progress
from components.training.clips import Room
from components.validation import parse_overrides
from infra.home import home
from workflows.extract import ensure_features
from workflows.models import open_model
from workflows.stored_clips import StoredClips


def evaluate(
    model: str,
    source: Path,
    split: str = "test",
    set_name: str | None = None,
    overrides: Sequence[str] = (),
) -> dict[str, Any]:
    dataset, split = load_dataset(source), parse_split(split, "--split")
    if not (clips := dataset.split(split)):
        raise InputError(f"{source} has no {split} clips. Choose another --split.")
    for leak in dataset.leaks:
        note(leak)
    saved = open_model(model, parse_overrides(overrides), set_name)
    extraction = ensure_features(dataset, clips, saved.features)
    extraction.require(split)
    stored = StoredClips.of(extraction, split)
    saved.require_widths(stored.widths, saved.features.name)
    return score_split(saved, stored, dataset, split) | extraction.report()


def score_split(
    saved: SavedModel, stored: StoredClips, dataset: Dataset, split: str
) -> dict[str, Any]:
    clips = stored.load(Room(saved.model.device, home()))
    captions = []
    with progress(f"Captioning {split}", len(clips), "clips") as bar:
        for caption in generate_captions(saved.model, clips, saved.recipe.decode):
            captions.append(caption)
            bar.advance()
    scorer = Scorer(clips.references)
    scored = scorer.score(captions)
    if len(clips) == 1:
        note(f"CIDEr weighs words by how few clips have them, so it is 0 on one {split} clip.")
    rows = zip(stored.clips, captions, scored.cider_per_clip.tolist(), strict=True)
    return {
        "scores": scored.scores,
        "signature": scorer.signature(split),
        "split": split,
        "clips": len(clips),
        "clips_listed": len(dataset.split(split)),
        "captions": [
            {"clip": clip.id, "caption": caption, "CIDEr": cider, "references": clip.captions}
            for clip, caption, cider in rows
        ],
    }
