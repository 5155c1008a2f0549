"""`reelcap train`: extracts what is missing, trains, scores, and records it all in MLflow."""

from collections.abc import Sequence
from contextlib import nullcontext
from typing import Any

from components.datasets.loading import load_dataset
from components.errors import InputError
from components.locations import Location
from components.model_folder import Description, is_model_folder
from components.transfer import require_writable_folder
from components.validation import parse_overrides
from workflows.models import model_folder
from workflows.settling import check_dataset, settle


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
    with model_folder(init) if init else nullcontext() as init_folder:
        initial = Description.read(init_folder) if init_folder else None
        recipe, features = settle(recipe_name, size, set_name, parse_overrides(overrides), initial)
        check_dataset(dataset)
        from workflows.train_run import run_training  # only now, so that a mistake is told at once

        return run_training(recipe, features, dataset, source, init_folder, out)


def _check_out(out: Location) -> None:
    require_writable_folder(out)
    if out.exists() and any(out.glob("*")) and not is_model_folder(out):
        raise InputError(f"{out} holds other files. Give --out a new folder or an earlier model's.")
