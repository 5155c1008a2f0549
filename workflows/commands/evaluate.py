"""`reelcap evaluate`: captions a split and scores it."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

from components.base.errors import InputError, name_some
from components.base.lazy import lazy_imports
from components.base.progress import note
from components.data.clips import Dataset, parse_split
from components.datasets.leaks import find_leaks
from components.io.locations import Location
from components.model_folder.folder import Description
from components.settings.reading import Overrides, parse_overrides
from workflows.captioning.inputs import Wanted
from workflows.captioning.opening import open_model
from workflows.captioning.pretrained import PictureModel, is_pretrained
from workflows.captioning.resuming import caption_all
from workflows.config.datasets import read_references
from workflows.config.models import model_folder
from workflows.features.extraction import ensure_features
from workflows.features.stored import ExtractionReport

with lazy_imports():
    from workflows.captioning.video_captioner import VideoCaptioner
    from workflows.review.assessment import score_clips
    from workflows.review.split_scorer import SplitScorer, usual_metrics


def evaluate(
    model: str,
    source: Location,
    split: str = "test",
    set_name: str | None = None,
    overrides: Overrides = (),
    spice: bool = False,
) -> dict[str, Any]:
    metrics = usual_metrics(spice)
    changes, split = parse_overrides(overrides), parse_split(split, "--split")
    with nullcontext(model) if is_pretrained(model) else model_folder(model) as folder:
        # Such a model doesn't know its training clips, so it must get the split that it had.
        is_old = not isinstance(folder, str) and Description.read(folder).version == 4
        dataset = read_references(source, split_as_spelled=is_old)
        saved = open_model(folder, changes, set_name, dataset.clips)
    if not (clips := dataset.split(split)):
        raise InputError(f"{source} has no {split} clips. Choose another --split.")
    for leak in find_leaks(dataset):
        note(leak)
    if isinstance(saved, PictureModel):
        return _score_from_videos(saved, dataset, split, metrics)
    data = ensure_features(dataset, clips, saved.features)
    stored = data.require(split).with_video_marks()
    saved.require_widths(stored.widths, saved.features.name)
    return score_clips(saved, stored, dataset, split, metrics).report | data.report.as_json()


def _score_from_videos(
    model: PictureModel, dataset: Dataset, split: str, metrics: Sequence[str]
) -> dict[str, Any]:
    clips, report = dataset.split(split), ExtractionReport()
    footage = {clip: clip.footage.absolute() for clip in clips if clip.footage}
    if missing := [clip.id for clip in clips if clip not in footage]:
        note(f"{len(missing)} of {len(clips)} clips have no video file ({name_some(missing)}).")
    caption_all(VideoCaptioner(model), wanted := Wanted(list(footage.values()), {}), None)
    rows = wanted.results
    report.missing = missing
    report.errors = {video: row["error"] for video, row in rows.items() if "error" in row}
    report.warnings = [row["warning"] for row in rows.values() if "warning" in row]
    for problem in (*report.warnings, *report.errors.values()):
        note(problem)
    if not (done := [clip for clip in footage if "caption" in rows[footage[clip]]]):
        raise InputError(f"No {split} clip of {dataset.source} was captioned. Check its videos.")
    report.extracted, captions = len(done), [rows[footage[clip]]["caption"] for clip in done]
    scored = SplitScorer(dataset, split, done, metrics).report(captions)
    return scored | {"trained_on_clips": []} | report.as_json()
