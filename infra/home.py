"""`REELCAP_HOME`, where all state lives."""

import os
import re
from pathlib import Path

from components.errors import InputError


def home() -> Path:
    named = os.environ.get("REELCAP_HOME") or "~/.reelcap"
    if "://" in named:
        raise InputError(f"REELCAP_HOME is {named}. Set it to a local or mounted folder.")
    folder = Path(named).expanduser().absolute()
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"REELCAP_HOME, {folder}: {error.strerror}. Set it to a folder that you can write to."
        ) from None
    return folder


def tracking_uri() -> str:
    return os.environ.get("MLFLOW_TRACKING_URI") or f"sqlite:///{home() / 'mlflow.db'}"


def is_run_id(name: str) -> bool:
    return bool(re.fullmatch("[0-9a-f]{32}", name))


def has_tracking_server() -> bool:
    return tracking_uri().startswith(("http", "databricks"))
