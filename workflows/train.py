"""`reelcap train`: extracts what is missing, trains, scores, and records it all in MLflow."""

import importlib.util
import shutil
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import torch

from components.datasets.loading import load_dataset
from components.datasets.table import SPLITS, Dataset
from components.errors import InputError
from components.extractors.feature_set import FeatureSet
from components.files import require_writable_folder
from components.hardware import best_device
from components.model_folder import SavedModel, is_model_folder, weights_digest
from components.progress import note
from components.recipe import Recipe, parse_recipe
from components.settings import digest
from components.training.config import PLACEMENT_FIELDS, TrainConfig
from components.validation import Tree, merge, parse_overrides
from infra.home import home
from infra.ray_train import run_on_workers
from infra.tracking import Run, tracked_run
from infra.workspace import workspace
from workflows.corpora import Corpora, captioning_corpus, training_corpus
from workflows.evaluate import score_split
from workflows.extract import Extraction, ensure_features
from workflows.fit import Fit
from workflows.models import model_folder
from workflows.monitor import Monitor
from workflows.presets import (
    FEATURE_KEYS,
    load_feature_set,
    override_features,
    read_recipe,
    split_overrides,
)
from workflows.stored_clips import StoredClips


def train(
    recipe_name: str,
    source: Path,
    set_name: str | None = None,
    size: str = "paper",
    init: str | None = None,
    out: Path | None = None,
    overrides: Sequence[str] = (),
) -> dict[str, Any]:
    dataset = load_dataset(source)
    if out:
        _check_out(out)
    with ExitStack() as stack:
        init_folder = stack.enter_context(model_folder(init)) if init else None
        initial = SavedModel.load(init_folder, torch.device("cpu")) if init_folder else None
        recipe, features = _settle(recipe_name, size, set_name, parse_overrides(overrides), initial)
        _check_dataset(dataset)
        corpora = Corpora(
            training_corpus(recipe, dataset.clips), captioning_corpus(recipe, dataset.clips)
        )

        extraction = ensure_features(dataset, dataset.clips, features)
        extraction.require("train")
        if not initial:
            _drop_unheard_streams(extraction)
        for remark in recipe.model.remarks(extraction.features.streams):
            note(remark)
        stored = {split: StoredClips.of(extraction, split) for split in SPLITS}
        _check_captions(stored["train"], recipe.train, source)
        if initial:
            initial.require_widths(stored["train"].widths, features.name)
        inputs = {
            "data": {
                "fingerprint": digest([clips.fingerprint() for clips in stored.values()]),
                "clips": {split: len(clips) for split, clips in stored.items()},
            },
            "init": weights_digest(init_folder) if init_folder else None,
        } | ({"corpus": corpora.training.name} if corpora.training else {})

        place = stack.enter_context(workspace(_resume_key(recipe, inputs)))
        run = stack.enter_context(tracked_run(f"{recipe.method}-{features.name}", place.run_id()))
        place.keep_run_id(run.id)
        described = {"dataset": source.absolute(), "feature_set": asdict(extraction.features)}
        run.log_params(asdict(recipe) | inputs | described)
        run.log_document("recipe.yaml", asdict(recipe))

        fit = Fit(
            recipe, extraction.features, stored["train"], stored["val"], init_folder, place, corpora
        )
        with Monitor(run) as monitor:
            if recipe.train.engine == "torch":
                fit(monitor)
            else:
                run_on_workers(fit, recipe.train.workers, monitor)
        outcome = monitor.finished._asdict()
        run.log_metrics((name, value, 0) for name, value in outcome.items())
        scores = _score(SavedModel.load(place.model, best_device()), stored, dataset, run)
        run.log_model(place.model)
        folder = (out or home() / "models" / run.id).absolute()
        shutil.copytree(place.model, folder, dirs_exist_ok=True)
    return {"run_id": run.id, "model": str(folder)} | outcome | scores | extraction.report()


def _settle(
    recipe_name: str, size: str, set_name: str | None, changes: Tree, initial: SavedModel | None
) -> tuple[Recipe, FeatureSet]:
    """The recipe, then what `--init` fixes, then the command line."""
    feature_changes, changes = split_overrides(changes, *FEATURE_KEYS)
    path, tree = read_recipe(recipe_name, size)
    recipe = parse_recipe(tree, str(path))
    if initial:
        if initial.recipe.method != recipe.method:
            raise InputError(f"--init names a {initial.recipe.method} model. Use that recipe.")
        recipe = replace(recipe, model=initial.recipe.model, features=initial.features.name)
    if set_name:
        changes |= {"features": set_name}
    if importlib.util.find_spec("deepspeed") is None and recipe.train.engine == "deepspeed":
        note("DeepSpeed is not installed, so the plain PyTorch engine trains.")
        changes = merge(changes, {"train": {"engine": "torch"}})
    recipe = parse_recipe(merge(asdict(recipe), changes), "overrides")
    recipe = replace(recipe, model=recipe.model.resolved())
    inherits = initial is not None and recipe.features == initial.features.name
    features = initial.features if initial and inherits else load_feature_set(recipe.features)
    return recipe, override_features(features, feature_changes)


def _drop_unheard_streams(extraction: Extraction) -> None:
    """Weights that never trained would spoil the caption of the first video that has sound."""
    features, entries = extraction.features, StoredClips.of(extraction, "train").entries
    heard = {n: own for n, own in features.streams.items() if any(e.steps for e in entries[n])}
    if not heard:
        raise InputError(
            f"No training clip has sound, and {features.name} has no other stream. Add one."
        )
    for name in features.streams.keys() - heard.keys():
        note(f"No training clip has {name}, so the model is built without that stream.")
    extraction.features = replace(features, streams=heard)


def _check_out(out: Path) -> None:
    require_writable_folder(out)
    if out.exists() and any(out.iterdir()) and not is_model_folder(out):
        raise InputError(f"{out} holds other files. Give --out a new folder or an earlier model's.")


def _check_dataset(dataset: Dataset) -> None:
    if dataset.leaks:
        raise InputError(dataset.leaks[0])
    if not dataset.split("train"):
        raise InputError(f"{dataset.source} has no train clips. Put some in that split.")


def _check_captions(training: StoredClips, config: TrainConfig, source: Path) -> None:
    admitted = [config.admits(caption) for clip in training.clips for caption in clip.captions]
    limits = f"{config.min_words} to {config.max_words} words"
    if not any(admitted):
        raise InputError(
            f"{source} has no training caption of {limits}. Set train.min_words or train.max_words."
        )
    if not all(admitted):
        note(f"Training on the {sum(admitted)} of {len(admitted)} captions that have {limits}.")


def _resume_key(recipe: Recipe, inputs: dict[str, Any]) -> str:
    tree = asdict(recipe)
    for name in PLACEMENT_FIELDS:
        del tree["train"][name]
    return digest([tree, inputs])


def _score(
    saved: SavedModel, stored: dict[str, StoredClips], dataset: Dataset, run: Run
) -> dict[str, Any]:
    """The test split's report, with the validation scores beside it."""
    reports = {}
    for split in ("val", "test"):
        if stored[split]:
            reports[split] = report = score_split(saved, stored[split], dataset, split)
            numbers = (report["scores"] | report["statistics"]).items()
            run.log_metrics((f"{split}_{name}", v, 0) for name, v in numbers if v is not None)
            run.log_document(f"{split}_intervals.json", report["intervals"])
            run.log_params({f"{split}_signature": report["signature"]})
            run.log_document(f"{split}_captions.json", report["captions"])
        else:
            note(f"There are no {split} clips to score.")
    val_scores = reports["val"]["scores"] if "val" in reports else None
    return reports.get("test", {"scores": None}) | {"val_scores": val_scores}
