"""`reelcap evaluate`: captions a split, scores it, and records that in MLflow."""

from collections.abc import Callable, Sequence
from contextlib import nullcontext
from dataclasses import asdict
from functools import cache, partial
from typing import Any, NamedTuple

from components.base.errors import InputError, name_some
from components.base.lazy import lazy_imports
from components.base.progress import note
from components.data.clips import Clip, Dataset, parse_split
from components.datasets.leaks import find_leaks
from components.io.files import write_json
from components.io.locations import Location
from components.io.tables import write_table
from components.model_folder.folder import Description
from components.settings.reading import Overrides, parse_overrides
from infra.home import can_track
from infra.stores.outputs import Writer
from workflows.captioning.inputs import Wanted
from workflows.captioning.opening import open_model
from workflows.captioning.pretrained import PictureModel, is_pretrained
from workflows.captioning.resuming import caption_all
from workflows.config.datasets import read_references
from workflows.config.models import model_folder
from workflows.features.extraction import ensure_features
from workflows.features.stored import ExtractionReport
from workflows.review.report_files import ReportFiles, text_writer

with lazy_imports():
    from components.hardware.devices import best_device
    from components.model_folder.saved_model import SavedModel
    from infra.tracking.runs import require_tracking, tracked_run
    from workflows.captioning.video_captioner import VideoCaptioner
    from workflows.review.assessment import score_clips
    from workflows.review.gallery import gallery_page, plain_gallery_page
    from workflows.review.split_scorer import SplitScorer, usual_metrics
    from workflows.training.recording import record_scores


_FILES = ("scores.json", "captions.jsonl", "captions.csv", "gallery.html")


class _Evaluated(NamedTuple):
    report: dict[str, Any]
    clips: Sequence[Clip]
    extraction: ExtractionReport
    gallery: Callable[[], str]


def evaluate(
    model: str,
    source: Location,
    split: str = "test",
    set_name: str | None = None,
    overrides: Overrides = (),
    spice: bool = False,
    out: Location | None = None,
    overwrite: bool = False,
) -> dict[str, Any]:
    metrics, files = usual_metrics(spice), ReportFiles(out, _FILES, overwrite) if out else None
    changes, split = parse_overrides(overrides), parse_split(split, "--split")
    with nullcontext(model) if is_pretrained(model) else model_folder(model) as folder:
        # Such a model doesn't know its training clips, so it must get the split that it had.
        is_old = not isinstance(folder, str) and Description.read(folder).version == 4
        dataset = read_references(source, split_as_spelled=is_old)
        saved = open_model(folder, changes, set_name, dataset.clips)
    if not dataset.split(split):
        raise InputError(f"{source} has no {split} clips. Choose another --split.")
    for leak in find_leaks(dataset):
        note(leak)
    if can_track():
        require_tracking()
    settings = {"model": model, "dataset": source.absolute(), "split": split, "overrides": changes}
    if isinstance(saved, PictureModel):
        done = _from_videos(saved, model, dataset, split, metrics)
    else:
        done = _from_features(saved, dataset, split, metrics)
        settings |= {"method": saved.recipe.method, "decode": asdict(saved.recipe.decode)}
    gallery, report = cache(done.gallery), done.report | done.extraction.as_json()
    report["run_id"] = None
    if can_track():
        with tracked_run(f"evaluate-{settings.get('method', model)}", None) as run:
            run.log_params(settings)
            run.log_dataset(source)
            record_scores(run, {split: done.report}, gallery())
        report["run_id"] = run.id
    else:
        note("This is not logged, since a home in a bucket needs MLFLOW_TRACKING_URI for that.")
    coverage = done.extraction.coverage(done.clips)
    return report | {"files": files.write(_writers(report, gallery), coverage) if files else []}


def _writers(report: dict[str, Any], gallery: Callable[[], str]) -> dict[str, Writer]:
    rows = [{n: v for n, v in row.items() if n != "references"} for row in report["captions"]]
    table = partial(write_table, rows, dict.fromkeys(rows[0], str))
    writers: tuple[Writer, ...] = (
        lambda path: write_json(path, report),
        partial(table, suffix=".jsonl"),
        partial(table, suffix=".csv"),
        text_writer(gallery),
    )
    return dict(zip(_FILES, writers, strict=True))


def _from_features(
    saved: "SavedModel", dataset: Dataset, split: str, metrics: Sequence[str]
) -> _Evaluated:
    data = ensure_features(dataset, dataset.split(split), saved.features)
    stored = data.require(split).with_video_marks()
    saved.require_widths(stored.widths, saved.features.name)
    saved.model.to(best_device())
    report, stored, loaded = score_clips(saved, stored, dataset, split, metrics)
    gallery = partial(gallery_page, saved, stored.clips, loaded, report)
    return _Evaluated(report, stored.clips, data.report, gallery)


def _from_videos(
    model: PictureModel, name: str, dataset: Dataset, split: str, metrics: Sequence[str]
) -> _Evaluated:
    clips, report = dataset.split(split), ExtractionReport()
    footage = {clip: clip.footage.absolute() for clip in clips if clip.footage}
    if missing := [clip.id for clip in clips if clip not in footage]:
        note(f"{len(missing)} of {len(clips)} clips have no video file ({name_some(missing)}).")
    caption_all(VideoCaptioner(model), wanted := Wanted(list(footage.values()), {}))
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
    scored["trained_on_clips"] = []
    return _Evaluated(scored, done, report, partial(plain_gallery_page, name, done, scored))
