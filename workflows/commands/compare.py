"""`reelcap compare`: runs or prediction files side by side, each tested against the first."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from components.base.errors import InputError
from components.base.lazy import lazy_imports
from components.data.clips import parse_split
from components.datasets.matching import captions_for, match_predictions
from components.datasets.predictions import Prediction, predictions_in, read_predictions
from components.io.locations import Location, location
from components.metrics.significance import intervals, p_values
from infra.home import is_run_id
from infra.stores.outputs import Coverage
from workflows.config.datasets import read_references
from workflows.review.report_files import ReportFiles
from workflows.review.split_scorer import SplitScorer

with lazy_imports():
    from infra.tracking.runs import read_document, reelcap_version_of
    from workflows.review.comparison import comparison_writers


_FILES = ("table.csv", "table.md", "table.tex", "gallery.html")


def compare(
    names: Sequence[str],
    source: Location,
    split: str | None = None,
    subset: bool = False,
    out: Location | None = None,
    overwrite: bool = False,
) -> dict[str, Any]:
    if len(names) < 2:
        raise InputError("There is nothing to compare. Name two or more runs or prediction files.")
    report_files = ReportFiles(out, _FILES, overwrite) if out else None
    files = [location(name) for name in names if not _is_run(name)]
    dataset = read_references(source, files, any(map(_is_from_first_release, names)))
    split, matched = match_predictions(dataset, split, [(n, _read(n, split)) for n in names])
    # A run has captions only for the clips that had features, and it said so at the time.
    partial = [
        predicted for name, predicted in zip(names, matched, strict=True) if subset or _is_run(name)
    ]
    clips = [
        clip for clip in dataset.split(split) if all(clip.id in predicted for predicted in partial)
    ]
    if not clips:
        raise InputError(f"{', '.join(names)} have no clip in common. Compare others.")
    captions = [
        captions_for(clips, predicted, name) for name, predicted in zip(names, matched, strict=True)
    ]

    scorer = SplitScorer(dataset, split, clips)
    measured = list(map(scorer.measure, captions))
    rows = [
        {"name": name} | scorer.summary(own_captions, result)
        for name, own_captions, result in zip(names, captions, measured, strict=True)
    ]
    base = measured[0].corpus()
    for row, result in zip(rows[1:], measured[1:], strict=True):
        row["gains"] = scorer.defined({m: value - base[m] for m, value in result.corpus().items()})
        row["gain_intervals"] = scorer.defined(intervals(result, measured[0]))
        row["p_values"] = scorer.defined(p_values(result, measured[0]))
    report = {"rows": rows} | scorer.context()
    if not report_files:
        return report | {"files": []}
    cider = [
        [scorer.defined({"CIDEr": score})["CIDEr"] for score in own.per_clip()["CIDEr"].tolist()]
        for own in measured
    ]
    writers = comparison_writers(report, clips, captions, cider)
    return report | {"files": report_files.write(writers, Coverage.from_videos((), ()))}


def _is_run(name: str) -> bool:
    return is_run_id(name) and not Path(name).exists()


def _is_from_first_release(name: str) -> bool:
    if not _is_run(name):
        return False
    return reelcap_version_of(name) == "0.4.0"


def _read(name: str, split: str | None) -> list[Prediction]:
    if not _is_run(name):
        return read_predictions(location(name))
    document = f"{parse_split(split or 'test', '--split')}_captions.json"
    return predictions_in(read_document(name, document), name)
