"""How a trained model does on the validation and test clips."""

from typing import Any, NamedTuple

from components.model_folder import SavedModel
from components.progress import note
from components.training.clips import Room
from infra.home import scratch
from workflows.evaluate import score_split
from workflows.gallery import gallery_page
from workflows.preparation import Material
from workflows.scoring import SplitScorer


class Assessment(NamedTuple):
    reports: dict[str, dict[str, Any]]  # by split
    gallery: str | None  # of the test clips, or else of the validation clips


def assess(saved: SavedModel, material: Material) -> Assessment:
    reports, gallery = {}, None
    for split in ("test", "val"):
        if not (stored := material.splits[split]):
            note(f"There are no {split} clips to score.")
            continue
        clips = stored.load(Room(saved.model.device, scratch()))
        reports[split] = score_split(
            saved, clips, SplitScorer(material.dataset, split, stored.clips)
        )
        gallery = gallery or gallery_page(saved, stored.clips, clips, reports[split])
    return Assessment(reports, gallery)
