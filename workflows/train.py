"""`reelcap train`: extracts what is missing, trains, scores, and records it all in MLflow."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict
from typing import Any

import torch

from components.datasets.loading import load_dataset
from components.errors import InputError
from components.hardware import best_device
from components.locations import Location
from components.model_folder import SavedModel, copy_model, is_model_folder, weights_digest
from components.progress import note
from components.recipe import Recipe
from components.settings import digest
from components.training.config import PLACEMENT_FIELDS
from components.transfer import require_writable_folder
from components.validation import parse_overrides
from infra.home import home
from infra.sharing import require_shared_state
from infra.tracking import require_tracking, tracked_run
from infra.workspace import workspace
from workflows.assessment import assess
from workflows.corpora import Corpora
from workflows.fit import Fit
from workflows.models import model_folder
from workflows.monitor import Monitor
from workflows.preparation import check_captions, check_dataset, gather_material, settle
from workflows.recording import record_assessment, record_settings


def train(
    recipe_name: str,
    source: Location,
    set_name: str | None = None,
    size: str = "paper",
    init: str | None = None,
    out: Location | None = None,
    overrides: Sequence[str] = (),
) -> dict[str, Any]:
    dataset = load_dataset(source)
    if out:
        _check_out(out)
    with ExitStack() as stack:
        init_folder = stack.enter_context(model_folder(init)) if init else None
        initial = SavedModel.load(init_folder, torch.device("cpu")) if init_folder else None
        recipe, features = settle(recipe_name, size, set_name, parse_overrides(overrides), initial)
        check_dataset(dataset)
        require_shared_state()
        require_tracking()
        corpora = Corpora.of(recipe, dataset.clips)
        material = gather_material(dataset, features, keep_streams=initial is not None)
        for remark in recipe.model.remarks(material.features.streams):
            note(remark)
        check_captions(material.splits["train"], recipe.train, source)
        if initial:
            initial.require_widths(material.splits["train"].widths, features.name)
        init_digest = weights_digest(init_folder) if init_folder else None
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
        assessment = assess(SavedModel.load(place.model, best_device()), material)
        record_assessment(run, assessment, outcome, place.model)
        folder = (out or home() / "models" / run.id).absolute()
        copy_model(place.model, folder)
    val_scores = assessment.reports.get("val", {}).get("scores")
    scores = assessment.reports.get("test", {"scores": None}) | {"val_scores": val_scores}
    return {"run_id": run.id, "model": str(folder)} | outcome | scores | material.extraction


def _check_out(out: Location) -> None:
    require_writable_folder(out)
    if out.exists() and any(out.glob("*")) and not is_model_folder(out):
        raise InputError(f"{out} holds other files. Give --out a new folder or an earlier model's.")


def _resume_key(recipe: Recipe, inputs: dict[str, Any]) -> str:
    tree = asdict(recipe)
    for name in PLACEMENT_FIELDS:
        del tree["train"][name]
    return digest([tree, inputs])
