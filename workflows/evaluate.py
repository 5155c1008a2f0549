"""`reelcap evaluate`: captions a split and scores it."""

from collections.abc import Sequence
from typing import Any

from components.datasets.leaks import find_leaks
from components.datasets.loading import load_dataset
from components.datasets.table import parse_split
from components.errors import InputError
from components.locations import Location
from components.metrics.spice import require_spice
from components.progress import note
from components.validation import parse_overrides
from workflows.extract import ensure_features
from workflows.models import open_model
from workflows.scoring import SplitScorer
from workflows.stored_clips import StoredClips


def evaluate(
    model: str,
    source: Location,
    split: str = "test",
    set_name: str | None = None,
    overrides: Sequence[str] = (),
    spice: bool = False,
) -> dict[str, Any]:
    if spice:
        require_spice()
    dataset, split = load_dataset(source), parse_split(split, "--split")
    if not (clips := dataset.split(split)):
        raise InputError(f"{source} has no {split} clips. Choose another --split.")
    for leak in find_leaks(dataset):
        note(leak)
    saved = open_model(model, parse_overrides(overrides), set_name, dataset.clips)
    extraction = ensure_features(dataset, clips, saved.features)
    extraction.require(split)
    stored = StoredClips.of(extraction, split)
    saved.require_widths(stored.widths, saved.features.name)
    from workflows.assessment import score_clips  # only now, so that a mistake is told at once

    scorer = SplitScorer(dataset, split, stored.clips, spice)
    return score_clips(saved, stored, scorer)[0] | extraction.report()
