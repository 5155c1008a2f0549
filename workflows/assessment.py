"""How a trained model does on the validation and test clips."""

from typing import Any, NamedTuple

from components.progress import note, progress
from components.saved_model import SavedModel
from components.training.clips import ClipSet, Room
from infra.home import scratch
from workflows.gallery import gallery_page
from workflows.preparation import Material
from workflows.scoring import SplitScorer
from workflows.stored_clips import StoredClips


class Assessment(NamedTuple):
    reports: dict[str, dict[str, Any]]  # by split
    gallery: str | None  # of the test clips, or else of the validation clips


def assess(saved: SavedModel, material: Material) -> Assessment:
    reports, gallery = {}, None
    for split in ("test", "val"):
        if not (stored := material.splits[split]):
            note(f"There are no {split} clips to score.")
            continue
        scorer = SplitScorer(material.dataset, split, stored.clips)
        reports[split], clips = score_clips(saved, stored, scorer)
        gallery = gallery or gallery_page(saved, stored.clips, clips, reports[split])
    return Assessment(reports, gallery)


def score_clips(
    saved: SavedModel, stored: StoredClips, scorer: SplitScorer
) -> tuple[dict[str, Any], ClipSet]:
    """The report, and the features as they were loaded."""
    clips, captions = stored.load(Room(saved.model.device, scratch())), []
    with progress(f"Captioning {scorer.split}", len(clips), "clips") as bar:
        for caption in saved.captions(clips):
            captions.append(caption)
            bar.advance()
    return scorer.report(captions), clips
