"""Pairing predictions with the clips of a split, so that nothing is scored by accident."""

from collections.abc import Sequence

from components.base.errors import InputError, name_some
from components.data.clips import SPLITS, Clip, Dataset, parse_split
from components.datasets.names import ClipNames
from components.datasets.predictions import Prediction

Matched = dict[str, str]  # clip id → caption


def match_predictions(
    dataset: Dataset, split: str | None, by_source: Sequence[tuple[str, list[Prediction]]]
) -> tuple[str, list[Matched]]:
    """Returns the split that is meant, and each source's captions. Clips may still be missing."""
    names = ClipNames(dataset.clips, lone_segments=True)
    found = [[names.find(row.name, row.place) for row in rows] for _, rows in by_source]
    split = _choose_split(dataset, split, {clip.split for clips in found for clip in clips if clip})
    return split, [
        _by_clip(source, rows, clips, split)
        for (source, rows), clips in zip(by_source, found, strict=True)
    ]


def captions_for(clips: Sequence[Clip], matched: Matched, source: str) -> list[str]:
    if missing := [clip.id for clip in clips if clip.id not in matched]:
        raise InputError(
            f"{source} has no caption for {len(missing)} of {len(clips)} clips: "
            f"{name_some(missing)}. Add them, or score the others alone with --subset."
        )
    return [matched[clip.id] for clip in clips]


def _choose_split(dataset: Dataset, asked: str | None, predicted: set[str]) -> str:
    present = [name for name in SPLITS if dataset.split(name)]
    if asked is None and not dataset.has_splits and predicted != {"test"}:
        return "all"  # a plain table of references
    if asked is None and len(present) == 1:
        return present[0]
    split = "all" if asked == "all" else parse_split(asked or "test", "--split")
    if not dataset.split(split):
        raise InputError(f"{dataset.source} has no {split} clips. Choose --split {present[-1]}.")
    return split


def _by_clip(source: str, rows: list[Prediction], clips: list[Clip | None], split: str) -> Matched:
    matched: Matched = {}
    unknown, elsewhere, doubled = [], [], []
    for row, clip in zip(rows, clips, strict=True):
        label = f"{row.name} ({row.place.removeprefix(f'{source}, ')})"
        if clip is None:
            unknown.append(label)
        elif split not in ("all", clip.split):
            elsewhere.append(f"{label} in {clip.split}")
        elif clip.id in matched:
            doubled.append(label)
        else:
            matched[clip.id] = row.caption
    problems = [
        f"{len(labels)} {kind}: {name_some(labels)}. {remedy}"
        for labels, kind, remedy in (
            (unknown, "predictions are for unknown clips", "Check the ids and the dataset."),
            (elsewhere, f"are for clips outside {split}", "Remove them, or set --split."),
            (doubled, "repeat an earlier clip", "Keep one caption for each."),
        )
        if labels
    ]
    if problems:
        raise InputError(f"{source}: {' '.join(problems)}")
    return matched
