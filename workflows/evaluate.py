"""`reelcap evaluate`: captions a split and scores it."""

from collections.abc import Sequence
from typing import Any

from components.datasets.leaks import find_leaks
from components.datasets.table import parse_split
from components.errors import InputError
from components.locations import Location
from components.metrics.spice import require_spice
from components.model_folder import Description
from components.progress import note
from components.validation import parse_overrides
from workflows.datasets import read_references
from workflows.extract import ensure_features
from workflows.models import model_folder, open_model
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
    changes, split = parse_overrides(overrides), parse_split(split, "--split")
    with model_folder(model) as folder:
        # Such a model doesn't know its training clips, so it must get the split that it had.
        dataset = read_references(source, split_as_spelled=Description.read(folder).version == 4)
        saved = open_model(folder, changes, set_name, dataset.clips)
    if not (clips := dataset.split(split)):
        raise InputError(f"{source} has no {split} clips. Choose another --split.")
    for leak in find_leaks(dataset):
        note(leak)
    extraction = ensure_features(dataset, clips, saved.features)
    extraction.require(split)
    stored = StoredClips.of(extraction, split)
    saved.require_widths(stored.widths, saved.features.name)
    from workflows.assessment import score_clips  # only now, so that a mistake is told at once

    return score_clips(saved, stored, dataset, split, spice).report | extraction.report()
