"""What a training ends with: a few of its captions, and whether it learned anything."""

from typing import Any

from components.data.loaded_clips import FeatureMemory
from components.model_folder.saved_model import SavedModel
from workflows.features.stored import StoredDataset
from workflows.review.assessment import Assessment

_SAMPLES = 5
_ENOUGH_CLIPS, _ENOUGH_CAPTIONS_PER_CLIP = 300, 4
_VERDICTS = ("no better", "not clearly better", "better")  # the worst first


def sample_captions(
    saved: SavedModel, data: StoredDataset, assessment: Assessment
) -> list[dict[str, Any]]:
    """Returns evenly spaced ones of the test clips, or else of the val or the train clips."""
    for split, report in assessment.reports.items():
        rows = report["captions"][:: max(1, len(report["captions"]) // _SAMPLES)][:_SAMPLES]
        names = ("clip", "caption", "references")
        return [{"split": split} | {name: row[name] for name in names} for row in rows]
    training = data.splits["train"]
    shown = training.only(range(0, len(training), max(1, len(training) // _SAMPLES))[:_SAMPLES])
    captions = saved.captions(shown.load(FeatureMemory(saved.model.device)))
    return [
        {"split": "train", "clip": clip.id, "caption": caption, "references": clip.captions}
        for clip, caption in zip(shown.clips, captions, strict=True)
    ]


def verdict(assessment: Assessment, data: StoredDataset) -> dict[str, str | None]:
    """Returns how the model compares with a fixed sentence, and the `advice` where it
    isn't better.
    """
    reports = assessment.reports
    if not reports:
        advice = "Nothing shows whether this model works. Put some clips in the test split."
        return {"verdict": None, "advice": advice}
    # One split that shows a clear gain is enough, unless the other shows none at all.
    found = {split: report["verdict"] for split, report in reports.items()}
    choose = min if "no better" in found.values() else max
    split = choose(found, key=lambda split: _VERDICTS.index(found[split]))
    if found[split] == "better":
        return {"verdict": "better", "advice": None}
    finding = (
        f"On the {reports[split]['clips']} {split} clips, this model is {found[split]} than "
        "saying one fixed sentence of every clip."
    )
    return {"verdict": found[split], "advice": f"{finding} {_remedy(data)}"}


def _remedy(data: StoredDataset) -> str:
    clips = data.splits["train"].clips
    captions = sum(len(clip.captions) for clip in clips)
    if len(clips) >= _ENOUGH_CLIPS and captions >= _ENOUGH_CAPTIONS_PER_CLIP * len(clips):
        return (
            "Check with `reelcap ui` that the captions belong to their videos, and that the loss "
            "fell. Then raise train.epochs, or try --size small."
        )
    if "tokens" in data.features.streams:
        return "Read its captions beside the videos. Then add clips, or raise frames.count."
    return (
        f"It learned from {captions} captions of {len(clips)} clips, and needs a few hundred clips "
        "with several captions each. Add more, or use `reelcap train vlm`, which needs about 50."
    )
