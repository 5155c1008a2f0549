"""MLflow: embedded SQLite under the home, unless `MLFLOW_TRACKING_URI` names a server."""

import importlib.metadata
import json
import logging
import os
import time
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import mlflow
from filelock import FileLock
from mlflow.entities import Metric, Param
from mlflow.exceptions import MlflowException

from components.errors import InputError
from infra.home import has_tracking_server, home, tracking_uri
from infra.ray_runtime import is_verbose

FORMAT_VERSION = 1
_EXPERIMENT = "reelcap"
_MODEL_NAME = "model"
_LOADER_MODULE = "reelcap.pyfunc"  # stored in every run, so it can never be renamed


class Run:
    def __init__(self, client: mlflow.MlflowClient, run_id: str) -> None:
        self._client, self.id = client, run_id

    def log_params(self, tree: Mapping[str, Any]) -> None:
        """A resumed run keeps the values that it started with."""
        logged = self._client.get_run(self.id).data.params
        params = [Param(key, str(value)) for key, value in _flattened(tree) if key not in logged]
        self._client.log_batch(self.id, params=params)

    def log_metrics(self, points: Iterable[tuple[str, float, int]]) -> None:
        """points: (name, value, step)."""
        now = int(time.time() * 1000)
        metrics = [Metric(name, value, now, step) for name, value, step in points]
        self._client.log_batch(self.id, metrics=metrics)

    def log_document(self, name: str, document: Any) -> None:
        """As JSON or YAML, by the name's ending."""
        self._client.log_dict(self.id, document, name)

    def log_model(self, folder: Path) -> None:
        mlflow.pyfunc.log_model(
            name=_MODEL_NAME,
            loader_module=_LOADER_MODULE,
            data_path=str(folder),
            pip_requirements=[_own_requirement()],
        )


@contextmanager
def tracked_run(name: str, earlier_id: str | None) -> Iterator[Run]:
    """Continues the earlier run if it still exists, and otherwise starts one."""
    client = _connect()
    run_id = earlier_id if earlier_id and _is_open(client, earlier_id) else None
    tags = {"reelcap.format_version": str(FORMAT_VERSION)}
    with mlflow.start_run(run_id, _experiment_id(client), name, tags=tags) as active:
        yield Run(client, active.info.run_id)


def download_model(reference: str, into: Path) -> Path:
    """The model folder of a run id, or of a `runs:/` or `models:/` URI."""
    _connect()
    uri = reference if ":/" in reference else f"runs:/{reference}/{_MODEL_NAME}"
    try:
        logged = Path(mlflow.artifacts.download_artifacts(uri, dst_path=str(into)))
        data = mlflow.models.Model.load(logged).flavors["python_function"]["data"]
    except (MlflowException, OSError, KeyError) as error:
        raise InputError(
            f"MLflow has no reelcap model at {reference} ({error}). "
            "Check the id, REELCAP_HOME and MLFLOW_TRACKING_URI."
        ) from None
    return logged / str(data)


def read_document(run_id: str, name: str) -> Any:
    """A JSON document that the run logged."""
    client = _connect()
    try:
        return mlflow.artifacts.load_dict(f"{client.get_run(run_id).info.artifact_uri}/{name}")
    except (MlflowException, OSError):
        raise InputError(
            f"MLflow has no run {run_id} with {name}. "
            "Check the id, --split, REELCAP_HOME and MLFLOW_TRACKING_URI."
        ) from None


def _connect() -> mlflow.MlflowClient:
    logging.getLogger("mlflow").setLevel(logging.INFO if is_verbose() else logging.ERROR)
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    # MLflow would copy the lock file of whatever project the user's current folder holds.
    os.environ.setdefault("MLFLOW_UV_AUTO_DETECT", "false")
    with FileLock(home() / ".mlflow.lock"):  # two first runs would both create the tables
        mlflow.set_tracking_uri(tracking_uri())
        client = mlflow.MlflowClient()
        _experiment_id(client)
    return client


def _experiment_id(client: mlflow.MlflowClient) -> str:
    name = os.environ.get("MLFLOW_EXPERIMENT_NAME", _EXPERIMENT)
    if found := client.get_experiment_by_name(name):
        if found.lifecycle_stage != "active":
            client.restore_experiment(found.experiment_id)
        return str(found.experiment_id)
    # Without a server to keep them, artifacts would go to ./mlruns.
    artifacts = None if has_tracking_server() else (home() / "artifacts").as_uri()
    return client.create_experiment(name, artifacts)


def _is_open(client: mlflow.MlflowClient, run_id: str) -> bool:
    try:
        return bool(client.get_run(run_id).info.lifecycle_stage == "active")
    except MlflowException:
        return False


def _flattened(tree: Mapping[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for key, value in tree.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value


def _own_requirement() -> str:
    """Where this reelcap came from: by its name alone, pip could fetch another package."""
    distribution = importlib.metadata.distribution("reelcap")
    origin = json.loads(distribution.read_text("direct_url.json") or "{}")
    if vcs := origin.get("vcs_info"):
        return f"reelcap @ {vcs['vcs']}+{origin['url']}@{vcs['commit_id']}"
    return f"reelcap @ {origin['url']}" if origin else f"reelcap=={distribution.version}"
