"""How a trained model does on the validation and test clips."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from components.base.errors import InputError, name_some
from components.base.progress import note, progress
from components.data.clips import Dataset
from components.data.loaded_clips import FeatureMemory, LoadedClips
from components.metrics.fixed_sentence import best_fixed_sentence
from components.model_folder.saved_model import SavedModel
from infra.home import scratch
from workflows.features.stored import StoredClips, StoredDataset
from workflows.review.gallery import gallery_page
from workflows.review.split_scorer import SplitScorer


class Assessment(NamedTuple):
    reports: dict[str, dict[str, Any]]  # by split
    gallery: str | None  # of the test clips, or else of the validation clips


class NothingHeldOutError(InputError):
    """The model was trained on every clip of the split."""


class Scored(NamedTuple):
    report: dict[str, Any]
    stored: StoredClips  # those that were scored
    clips: LoadedClips


def assess(saved: SavedModel, data: StoredDataset, metrics: Sequence[str]) -> Assessment:
    reports, gallery = {}, None
    fixed = best_fixed_sentence([clip.captions for clip in data.splits["train"].clips])
    for split in ("test", "val"):
        if not data.splits[split]:
            note(f"There are no {split} clips to score.")
            continue
        try:
            scored = score_clips(saved, data.splits[split], data.dataset, split, metrics, fixed)
        except NothingHeldOutError as error:
            note(str(error))
            continue
        reports[split] = scored.report
        gallery = gallery or gallery_page(
            saved, scored.stored.clips, scored.clips, scored.report, data.splits["train"].clips
        )
    return Assessment(reports, gallery)


def score_clips(
    saved: SavedModel,
    stored: StoredClips,
    dataset: Dataset,
    split: str,
    metrics: Sequence[str],
    fixed: str | None = None,
) -> Scored:
    """Except on the train split, clips that the model was trained on are left out.

    With a `fixed` sentence, the report also compares the model with saying that of every clip.
    """
    memory = FeatureMemory(saved.model.device, scratch())
    clips, left_out, remarks = stored.load(memory), [], []
    if saved.trained_on is None:
        remarks.append(
            "This model is from reelcap 0.4.0, which didn't record its training clips. "
            "If any are among these, the score is too high."
        )
    elif split != "train":
        known = [identity in saved.trained_on for identity in stored.identities(clips)]
        left_out = [clip.id for clip, seen in zip(stored.clips, known, strict=True) if seen]
    if len(left_out) == len(stored):
        raise NothingHeldOutError(
            f"The model was trained on all {len(stored)} {split} clips of {dataset.source} "
            f"({name_some(left_out, 3)}), so there is no held-out score. Name other clips."
        )
    if left_out:
        remarks.append(
            f"The model was trained on {len(left_out)} of the {len(stored)} {split} clips, "
            f"which are left out of the score: {name_some(left_out)}."
        )
        stored = stored.only([row for row, seen in enumerate(known) if not seen])
        clips = stored.load(memory)
    for remark in remarks:
        note(remark)
    captions, scorer = (
        _captions(saved, clips, split),
        SplitScorer(dataset, split, stored.clips, metrics),
    )
    report = scorer.report(captions) | {"trained_on_clips": left_out}
    report["notes"] += remarks
    if fixed is not None:
        report |= scorer.against_fixed_sentence(captions, fixed)
    return Scored(report, stored, clips)


def _captions(saved: SavedModel, clips: LoadedClips, split: str) -> list[str]:
    captions = []
    with progress(f"Captioning {split}", len(clips), "clips") as bar:
        for caption in saved.captions(clips):
            captions.append(caption)
            bar.advance()
    return captions
