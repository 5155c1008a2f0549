"""`reelcap train`: extracts what is missing, trains, scores, and records it all in MLflow."""

from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from components.errors import InputError, name_some
from components.locations import BucketPath, Location, location
from components.model_folder import (
    Description,
    is_model_folder,
    users_files_at_risk,
    weights_digest,
)
from components.recipe import Start
from components.transfer import require_writable_folder
from components.validation import parse_overrides
from workflows.datasets import read_dataset
from workflows.models import model_folder
from workflows.recipe_reading import read_recipe
from workflows.settling import check_dataset, settle


def train(
    recipe_name: str,
    source: Location,
    set_name: str | None = None,
    size: str = "paper",
    init: str | None = None,
    out: Location | None = None,
    overrides: Sequence[str] = (),
    overwrite: bool = False,
) -> dict[str, Any]:
    if out:
        check_out(out, overwrite)
    given, changes = read_recipe(recipe_name, size), parse_overrides(overrides)
    repeated = None if init or "init" in changes else given.recipe.init
    init = repeated.model if repeated else init
    with model_folder(init) if init else nullcontext() as init_folder:
        initial = Description.read(init_folder) if init_folder else None
        start = (
            Start(_lasting_name(init), weights_digest(init_folder))
            if init and init_folder
            else None
        )
        if repeated and start and start.weights != repeated.weights:
            raise InputError(
                f"{recipe_name} started from {init}, which has changed since. "
                "Name the model to start from with --init, or add init=null."
            )
        recipe, features = settle(given, set_name, changes, None if repeated else initial)
        # A model of version 4 doesn't know its training clips, so it must get the split it had.
        dataset = read_dataset(source, 4 in (initial and initial.version, given.model_version))
        check_dataset(dataset)
        from workflows.train_run import run_training  # only now, so that a mistake is told at once

        recipe = replace(recipe, init=start)
        return run_training(recipe, features, dataset, source, init_folder, out)


def check_out(out: Location, overwrite: bool) -> None:
    require_writable_folder(out)
    if overwrite:
        return
    if not is_model_folder(out):
        if any(path.name != ".incoming" for path in out.glob("*")):
            raise InputError(
                f"{out} holds other files. Give --out a new folder or an earlier model's, "
                "or add --overwrite to put the model among them."
            )
    elif names := users_files_at_risk(out):
        raise InputError(
            f"{out}: {name_some(names)} is not as reelcap wrote it. "
            "Move it, or add --overwrite to replace it."
        )


def _lasting_name(model: str) -> str:
    """As a command in another folder must name it."""
    folder = location(model)
    return (
        str(folder.absolute()) if not isinstance(folder, BucketPath) and folder.is_dir() else model
    )
