"""The training of `reelcap train`, from extraction to its MLflow run and its model folder."""

from contextlib import ExitStack
from dataclasses import asdict
from typing import Any

import torch

from components.base.digest import digest
from components.base.progress import note
from components.data.clips import Dataset
from components.data.feature_set import FeatureSet
from components.io.locations import Location
from components.methods.registry import find_method
from components.model_folder.folder import copy_model
from components.model_folder.recipe import Recipe
from components.model_folder.saved_model import SavedModel
from components.training.config import CHECKPOINT_VERSION, PLACEMENT_FIELDS
from infra.home import home
from infra.locks import exclusively
from infra.ray.sharing import require_shared_state
from infra.stores.workspace import workspace
from infra.tracking.runs import require_tracking, tracked_run
from workflows.config.datasets import annotation_files
from workflows.features.assets import described_inputs, make_assets
from workflows.features.stored import StoredDataset
from workflows.review.assessment import Assessment
from workflows.training.monitor import Monitor
from workflows.training.preparation import check_captions, prepare_dataset
from workflows.training.recording import record_result, record_settings
from workflows.training.training import Training
from workflows.training.verdict import sample_captions, verdict


def run_training(
    recipe: Recipe,
    features: FeatureSet,
    dataset: Dataset,
    init_folder: Location | None,
    out: Location | None,
) -> dict[str, Any]:
    initial = SavedModel.load(init_folder, torch.device("cpu")) if init_folder else None
    with ExitStack() as stack:
        require_shared_state()
        require_tracking()
        assets = make_assets(recipe, dataset.clips)
        data = prepare_dataset(dataset, features, keep_streams=initial is not None)
        for remark in recipe.model.remarks(data.features.streams):
            note(remark)
        check_captions(data.splits["train"], recipe.train, dataset.source)
        if initial:
            initial.require_widths(data.splits["train"].widths, features.name)
        init_digest = recipe.init.weights if recipe.init else None
        inputs = {"data": data.described(), "init": init_digest} | described_inputs(recipe, assets)

        place = stack.enter_context(workspace(_resume_key(recipe, inputs)))
        run = stack.enter_context(tracked_run(f"{recipe.method}-{features.name}", place.run_id()))
        place.keep_run_id(run.id)
        record_settings(run, recipe, data.features, dataset.source, inputs)
        if init_folder:  # where every worker finds it
            copy_model(init_folder, init_folder := place.folder / "init")
        with Monitor(run) as monitor:
            training = Training(
                recipe, find_method(recipe.method), data, assets, place, init_folder
            )
            seconds = training.train(monitor)
            saved, result = training.assess(finished := place.folder / "finished", seconds)
        record_result(run, result, finished)
        folder = (out or home() / "models" / run.id).absolute()
        if out:  # which another training may be writing to as well
            stack.enter_context(exclusively(home() / "models" / f".{digest(str(folder))}.lock"))
        copy_model(finished, folder)
    made = {"run_id": run.id, "model": str(folder)} | result.outcome._asdict()
    return made | _report(saved, data, result.assessment)


def _report(saved: SavedModel, data: StoredDataset, assessment: Assessment) -> dict[str, Any]:
    val, test = (assessment.reports.get(split, {}) for split in ("val", "test"))
    return {
        **annotation_files(data.dataset),
        **dict.fromkeys(("scores", "fixed_scores")),
        "fixed_sentence": val.get("fixed_sentence"),
        **test,
        "val_scores": val.get("scores"),
        "val_fixed_scores": val.get("fixed_scores"),
        "samples": sample_captions(saved, data, assessment),
        **verdict(assessment, data),
        **data.report.as_json(),
    }


def _resume_key(recipe: Recipe, inputs: dict[str, Any]) -> str:
    tree = asdict(recipe)
    for name in PLACEMENT_FIELDS:
        del tree["train"][name]
    return digest([tree, inputs, CHECKPOINT_VERSION])
