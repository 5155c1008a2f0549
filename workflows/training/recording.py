"""What a trained run holds in MLflow, whether `train` or a sweep made it."""

from dataclasses import asdict
from typing import Any

from components.data.feature_set import FeatureSet
from components.io.locations import Location
from components.model_folder.recipe import Recipe, recipe_to_repeat
from components.training.loop import EpochDone
from infra.tracking.runs import Run
from workflows.training.training import TrainingResult


def record_settings(
    run: Run, recipe: Recipe, features: FeatureSet, source: Location, inputs: dict[str, Any]
) -> None:
    described = {"dataset": source.absolute(), "feature_set": asdict(features)}
    run.log_params(asdict(recipe) | inputs | described)
    run.log_document("recipe.yaml", recipe_to_repeat(recipe, features))


def record_epoch(run: Run, epoch: EpochDone) -> None:
    steps = enumerate(epoch.losses, epoch.first_step + 1)
    points = [("train_loss", loss, step) for step, loss in steps]
    points += [(f"curve/val_{name}", v, epoch.epoch) for name, v in epoch.validation.items()]
    run.log_metrics(points)


def record_result(run: Run, result: TrainingResult, model: Location) -> None:
    assessment, numbers = result.assessment, result.outcome._asdict()
    for split, report in assessment.reports.items():
        numbers |= {f"{split}_{n}": v for n, v in (report["scores"] | report["statistics"]).items()}
        numbers[f"{split}_fixed_CIDEr"] = report.get("fixed_scores", {}).get("CIDEr")
        run.log_document(f"{split}_intervals.json", report["intervals"])
        run.log_document(f"{split}_captions.json", report["captions"])
    run.log_params(
        {f"{split}_signature": r["signature"] for split, r in assessment.reports.items()}
    )
    run.log_metrics((name, value, 0) for name, value in numbers.items() if value is not None)
    if assessment.gallery:
        run.log_text("gallery.html", assessment.gallery)
    run.log_model(model)
