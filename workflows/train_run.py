"""One training, from extraction to its MLflow run and its model folder."""

from contextlib import ExitStack, nullcontext
from dataclasses import asdict
from typing import Any

import torch

from components.datasets.table import Dataset
from components.extractors.feature_set import FeatureSet
from components.hardware import best_device
from components.locations import Location
from components.model_folder import copy_model
from components.progress import note
from components.recipe import Recipe
from components.saved_model import SavedModel
from components.settings import digest
from components.training.config import CHECKPOINT_VERSION, PLACEMENT_FIELDS
from infra.home import home
from infra.locks import exclusively
from infra.sharing import require_shared_state
from infra.tracking import require_tracking, tracked_run
from infra.workspace import workspace
from workflows.assessment import assess
from workflows.corpora import Corpora
from workflows.datasets import annotation_files
from workflows.fit import Fit
from workflows.monitor import Monitor
from workflows.preparation import check_captions, gather_material
from workflows.recording import record_assessment, record_settings
from workflows.verdict import sample_captions, verdict


def run_training(
    recipe: Recipe,
    features: FeatureSet,
    dataset: Dataset,
    source: Location,
    init_folder: Location | None,
    out: Location | None,
) -> dict[str, Any]:
    initial = SavedModel.load(init_folder, torch.device("cpu")) if init_folder else None
    with ExitStack() as stack:
        require_shared_state()
        require_tracking()
        corpora = Corpora.of(recipe, dataset.clips)
        material = gather_material(dataset, features, keep_streams=initial is not None)
        for remark in recipe.model.remarks(material.features.streams):
            note(remark)
        check_captions(material.splits["train"], recipe.train, source)
        if initial:
            initial.require_widths(material.splits["train"].widths, features.name)
        init_digest = recipe.init.weights if recipe.init else None
        inputs = {"data": material.described(), "init": init_digest} | corpora.described()

        place = stack.enter_context(workspace(_resume_key(recipe, inputs)))
        run = stack.enter_context(tracked_run(f"{recipe.method}-{features.name}", place.run_id()))
        place.keep_run_id(run.id)
        record_settings(run, recipe, material.features, source, inputs)
        if init_folder:  # where every worker finds it
            copy_model(init_folder, init_folder := place.folder / "init")
        with Monitor(run) as monitor:
            Fit(recipe, material, init_folder, place, corpora).run(monitor)
        outcome = monitor.finished._asdict()
        saved = SavedModel.load(place.model, best_device())
        assessment = assess(saved, material)
        record_assessment(run, assessment, outcome, place.model)
        folder = (out or home() / "models" / run.id).absolute()
        with (
            exclusively(home() / "models" / f".{digest(str(folder))}.lock")
            if out
            else nullcontext()
        ):
            copy_model(place.model, folder)
    val, test = (assessment.reports.get(split, {}) for split in ("val", "test"))
    scores = {
        "scores": None,
        "fixed_scores": None,
        "fixed_sentence": val.get("fixed_sentence"),
    } | test
    scores |= {f"val_{name}": val.get(name) for name in ("scores", "fixed_scores")}
    ending = {"samples": sample_captions(saved, material, assessment)} | verdict(
        assessment, material
    )
    made = {"run_id": run.id, "model": str(folder)} | annotation_files(dataset)
    return made | outcome | scores | ending | material.extraction


def _resume_key(recipe: Recipe, inputs: dict[str, Any]) -> str:
    tree = asdict(recipe)
    for name in PLACEMENT_FIELDS:
        del tree["train"][name]
    return digest([tree, inputs, CHECKPOINT_VERSION])
