"""`REELCAP_HOME`, where all state lives."""

import os
import re
import tempfile
from pathlib import Path

from components.base.errors import InputError
from components.io.locations import BucketPath, Location, location


def home_name() -> str:
    """Returns the home as another process, in another folder, must be told it."""
    named = os.environ.get("REELCAP_HOME") or "~/.reelcap"
    return named if isinstance(folder := location(named), BucketPath) else str(folder.absolute())


def home() -> Location:
    folder = location(home_name())
    try:
        if isinstance(folder, Path):
            folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"REELCAP_HOME, {folder}: {error.strerror}. Set it to a folder that you can write to."
        ) from None
    return folder


def scratch() -> Path:
    """Returns a place for large temporary files: the home, since /tmp is often held in memory."""
    folder = home()
    return folder if isinstance(folder, Path) else Path(tempfile.gettempdir())


def can_track() -> bool:
    return has_tracking_server() or not isinstance(home(), BucketPath)


def tracking_uri() -> str:
    if not can_track():
        raise InputError(
            f"REELCAP_HOME is {home()}, and MLflow's SQLite file can't live in a bucket. "
            "Start `mlflow server`, and set MLFLOW_TRACKING_URI to its http:// address."
        )
    return os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{home() / 'mlflow.db'}"


def public_tracking_uri() -> str:
    """Returns it without any password, so that it may be shown."""
    return re.sub(r"//[^/]*@", "//", tracking_uri())


def is_run_id(name: str) -> bool:
    return bool(re.fullmatch("[0-9a-f]{32}", name))


def is_model_reference(name: str) -> bool:
    """Returns whether it names a model in MLflow."""
    return is_run_id(name) or bool(re.fullmatch(r"(runs|models):/.+", name))


def has_tracking_server() -> bool:
    return os.environ.get("MLFLOW_TRACKING_URI", "").startswith(("http", "databricks"))
