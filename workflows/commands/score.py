"""`reelcap score`: scores anyone's predictions."""

from typing import Any

from components.datasets.matching import captions_for, match_predictions
from components.datasets.predictions import read_predictions
from components.io.locations import Location
from workflows.config.datasets import read_references
from workflows.review.split_scorer import SplitScorer, usual_metrics


def score(
    predictions: Location,
    source: Location,
    split: str | None = None,
    subset: bool = False,
    per_clip: bool = False,
    spice: bool = False,
) -> dict[str, Any]:
    metrics = usual_metrics(spice)
    rows, dataset = read_predictions(predictions), read_references(source, [predictions])
    split, [matched] = match_predictions(dataset, split, [(str(predictions), rows)])
    clips = [clip for clip in dataset.split(split) if clip.id in matched or not subset]
    captions = captions_for(clips, matched, str(predictions))
    return SplitScorer(dataset, split, clips, metrics).report(captions, per_clip)
