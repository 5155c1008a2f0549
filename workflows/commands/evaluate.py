"""`reelcap evaluate`: captions a split and scores it."""

from typing import Any

from components.base.errors import InputError
from components.base.lazy import lazy_imports
from components.base.progress import note
from components.data.clips import parse_split
from components.datasets.leaks import find_leaks
from components.io.locations import Location
from components.metrics.spice import require_spice
from components.model_folder.folder import Description
from components.settings.reading import Overrides, parse_overrides
from workflows.captioning.opening import open_model
from workflows.config.datasets import read_references
from workflows.config.models import model_folder
from workflows.features.extraction import ensure_features

with lazy_imports():
    from workflows.review.assessment import score_clips


def evaluate(
    model: str,
    source: Location,
    split: str = "test",
    set_name: str | None = None,
    overrides: Overrides = (),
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
    data = ensure_features(dataset, clips, saved.features)
    stored = data.require(split).with_video_marks()
    saved.require_widths(stored.widths, saved.features.name)
    return score_clips(saved, stored, dataset, split, spice).report | data.report.as_json()
