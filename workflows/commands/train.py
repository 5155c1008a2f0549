"""`reelcap train`: extracts what is missing, trains, scores, and records it all in MLflow."""

from contextlib import nullcontext
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from components.base.errors import InputError, name_some
from components.base.lazy import lazy_imports
from components.io.locations import Location, location
from components.io.transfer import require_writable_folder
from components.model_folder.folder import (
    INCOMING,
    Description,
    is_model_folder,
    users_files_at_risk,
    weights_digest,
)
from components.model_folder.recipe import Start
from components.settings.reading import Overrides, parse_overrides
from workflows.config.datasets import read_dataset
from workflows.config.models import model_folder
from workflows.config.recipes import read_recipe
from workflows.config.resolving import check_dataset, resolve_recipe

with lazy_imports():
    from workflows.training.tracked import run_training


def train(
    recipe_name: str,
    source: Location,
    set_name: str | None = None,
    size: str = "paper",
    init: str | None = None,
    out: Location | None = None,
    overrides: Overrides = (),
    overwrite: bool = False,
) -> dict[str, Any]:
    if out:
        _check_out(out, overwrite)
    changes = parse_overrides(overrides)
    given = read_recipe(recipe_name, size, changes.get("method"))
    repeated = None if init or "init" in changes else given.recipe.init
    init = repeated.model if repeated else init
    with model_folder(init) if init else nullcontext() as init_folder:
        initial = Description.read(init_folder) if init_folder else None
        start = _start(init, init_folder) if init and init_folder else None
        if repeated and start and start.weights != repeated.weights:
            raise InputError(
                f"{recipe_name} started from {init}, which has changed since. "
                "Name the model to start from with --init, or add init=null."
            )
        resolve = partial(resolve_recipe, given, set_name, changes, None if repeated else initial)
        resolve()  # so that a wrong setting is refused at once
        # A model of version 4 doesn't know its training clips, so it must get the split it had.
        dataset = read_dataset(source, 4 in (initial and initial.version, given.model_version))
        check_dataset(dataset)
        recipe, features = resolve(dataset)
        return run_training(replace(recipe, init=start), features, dataset, init_folder, out)


def _check_out(out: Location, overwrite: bool) -> None:
    require_writable_folder(out)
    if overwrite:
        return
    if not is_model_folder(out):
        if any(path.name != INCOMING for path in out.glob("*")):
            raise InputError(
                f"{out} holds other files. Give --out a new folder or an earlier model's, "
                "or add --overwrite to put the model among them."
            )
    elif names := users_files_at_risk(out):
        raise InputError(
            f"{out}: {name_some(names)} is not as reelcap wrote it. "
            "Move it, or add --overwrite to replace it."
        )


def _start(model: str, folder: Location) -> Start:
    """Names the model as a command in another folder must."""
    is_on_disk = isinstance(path := location(model), Path) and path.is_dir()
    return Start(str(path.absolute()) if is_on_disk else model, weights_digest(folder))
