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
    run.log_dataset(source)
    run.log_document("recipe.yaml", recipe_to_repeat(recipe, features))


def record_epoch(run: Run, epoch: EpochDone) -> None:
    steps = enumerate(epoch.losses, epoch.first_step + 1)
    points = [("train_loss", loss, step) for step, loss in steps]
    for name, value in epoch.validation.items():
        points.append(
            (f"curve/{'val' if name == 'loss' else 'greedy_val'}_{name}", value, epoch.epoch)
        )
    run.log_metrics(points)


def record_result(run: Run, result: TrainingResult, model: Location) -> None:
    run.log_metrics((name, value, 0) for name, value in result.outcome._asdict().items())
    record_scores(run, *result.assessment)
    run.set_description(
        "`val_*` and `test_*` score the final weights, with the recipe's own decoding. "
        "`curve/greedy_val_*` score each epoch's weights by greedy search, so they differ.\n\n"
        f"To use this model: `reelcap caption {run.id} VIDEOS`\n"
    )
    run.log_model(model)


def record_scores(run: Run, reports: dict[str, dict[str, Any]], gallery: str | None) -> None:
    """Takes the report of each split that was scored."""
    numbers: dict[str, Any] = {}
    for split, report in reports.items():
        numbers |= {f"{split}_{n}": v for n, v in (report["scores"] | report["statistics"]).items()}
        numbers[f"{split}_fixed_CIDEr"] = report.get("fixed_scores", {}).get("CIDEr")
        run.log_document(f"{split}_intervals.json", report["intervals"])
        run.log_document(f"{split}_captions.json", report["captions"])
    run.log_params({f"{split}_signature": report["signature"] for split, report in reports.items()})
    run.log_metrics((name, value, 0) for name, value in numbers.items() if value is not None)
    if gallery:
        run.log_text("gallery.html", gallery)
