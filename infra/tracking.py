"""MLflow: embedded SQLite under the home, unless `MLFLOW_TRACKING_URI` names a server."""

import contextlib
import importlib.metadata
import io
import json
import logging
import os
import re
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stderr
from pathlib import Path
from typing import Any, Literal

import mlflow
from mlflow.entities import Metric, Param
from mlflow.exceptions import MlflowException
from mlflow.utils.mlflow_tags import MLFLOW_LOGGED_ARTIFACTS, MLFLOW_PARENT_RUN_ID, MLFLOW_RUN_NOTE

from components import VERSION
from components.errors import InputError
from components.locations import Location
from components.transfer import local_copy
from components.validation import flattened
from infra.home import has_tracking_server, home, tracking_uri
from infra.locks import exclusively
from infra.moved_home import follow_moved_home
from infra.process import variables_set
from infra.ray_runtime import is_verbose

FORMAT_VERSION = 1
_EXPERIMENT = "reelcap"
_MODEL_NAME = "model"
_MOST_TAG_CHARACTERS = 5000
_RELEASE_TAG, _KEY_TAG = "reelcap.version", "reelcap.key"
_VERSION_TAG = {"reelcap.format_version": str(FORMAT_VERSION), _RELEASE_TAG: VERSION}
_LOADER_MODULE = "reelcap.pyfunc"  # stored in every run, so it can never be renamed

Status = Literal["RUNNING", "FINISHED", "FAILED", "KILLED"]


class Run:
    def __init__(self, client: mlflow.MlflowClient, run_id: str) -> None:
        self._client, self.id = client, run_id

    def log_params(self, tree: Mapping[str, Any]) -> None:
        """A resumed run keeps the values that it started with."""
        logged = self._client.get_run(self.id).data.params
        named = {re.sub(r"[^\w./ -]", "_", key): value for key, value in flattened(tree)}
        params = [Param(key, str(value)) for key, value in named.items() if key not in logged]
        self._client.log_batch(self.id, params=params)

    def log_metrics(self, points: Iterable[tuple[str, float, int]]) -> None:
        """points: (name, value, step)."""
        now = int(time.time() * 1000)
        metrics = [Metric(name, value, now, step) for name, value, step in points]
        self._client.log_batch(self.id, metrics=metrics)

    def log_document(self, name: str, document: Any) -> None:
        """As JSON or YAML, by the name's ending."""
        self._client.log_dict(self.id, document, name)

    def log_files(self, folder: Path) -> None:
        self._client.log_artifacts(self.id, str(folder))

    def log_text(self, name: str, text: str) -> None:
        self._client.log_text(self.id, text, name)

    def log_table(self, name: str, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
        """As `mlflow.log_table` stores one, but replacing the table where that would append."""
        self.log_document(name, {"columns": columns, "data": rows})
        self.set_tag(MLFLOW_LOGGED_ARTIFACTS, json.dumps([{"path": name, "type": "table"}]))

    def set_tag(self, name: str, text: str) -> None:
        self._client.set_tag(self.id, name, text[:_MOST_TAG_CHARACTERS])

    def set_description(self, markdown: str) -> None:
        """Shown on the run's first page. Of a long one, the lines that fit."""
        self.set_tag(MLFLOW_RUN_NOTE, markdown[:_MOST_TAG_CHARACTERS].rpartition("\n")[0])

    def set_status(self, status: Status) -> None:
        if status == "RUNNING":
            self._client.update_run(self.id, status)
        else:
            self._client.set_terminated(self.id, status)

    def register_model(self, run_id: str, name: str) -> str:
        """The `models:/` URI of that run's model, which is registered under a name only once."""
        name = "reelcap-" + re.sub(r"[^\w-]", "-", name)
        versions = self._client.search_model_versions(f"run_id = '{run_id}'")
        version = next((found for found in versions if found.name == name), None)
        with redirect_stderr(io.StringIO()):  # it announces this itself, whatever the log level
            version = version or mlflow.register_model(f"runs:/{run_id}/{_MODEL_NAME}", name)
        return f"models:/{name}/{version.version}"

    @contextmanager
    def active(self) -> Iterator["Run"]:
        """The run ends with the block, as finished or as failed."""
        with mlflow.start_run(self.id):
            yield self

    def log_model(self, folder: Location) -> None:
        """The run must be active."""
        installed = importlib.metadata.distributions(name="reelcap")  # a job's copy is not
        with local_copy(folder) as local:
            mlflow.pyfunc.log_model(
                name=_MODEL_NAME,
                loader_module=_LOADER_MODULE,
                data_path=str(local),
                pip_requirements=list(map(_requirement, installed))[:1],
            )


@contextmanager
def tracked_run(name: str, earlier_id: str | None) -> Iterator[Run]:
    """Continues the earlier run if it still exists, and otherwise starts one."""
    client = _connect()
    run_id = earlier_id if earlier_id and _is_open(client, earlier_id) else None
    with mlflow.start_run(run_id, _experiment_id(client), name, tags=_VERSION_TAG) as active:
        yield Run(client, active.info.run_id)


class KeyedRuns:
    """The runs under one parent, or under none, found by a key.

    The key is a tag that a run has from its creation, so no interruption can make it a twin.
    """

    def __init__(self, parent: Run | None = None) -> None:
        self._client = _connect()
        self._experiment = _experiment_id(self._client)
        self._tags = _VERSION_TAG | ({MLFLOW_PARENT_RUN_ID: parent.id} if parent else {})
        self._query = [f"tags.`{MLFLOW_PARENT_RUN_ID}` = '{parent.id}'"] if parent else []

    def get(self, key: str, name: str) -> Run:
        query = " and ".join([*self._query, f"tags.`{_KEY_TAG}` = '{key}'"])
        found = self._client.search_runs([self._experiment], query, max_results=1)
        tags = self._tags | {_KEY_TAG: key}
        run = (
            found[0] if found else self._client.create_run(self._experiment, None, tags, name[:250])
        )
        return Run(self._client, run.info.run_id)

    def statuses(self) -> dict[str, str]:
        """Of the runs under the parent, by key."""
        runs = mlflow.search_runs([self._experiment], "".join(self._query), output_format="list")
        return {run.data.tags.get(_KEY_TAG, ""): run.info.status for run in runs}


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


def reelcap_version_of(run_id: str) -> str | None:
    """Of the reelcap that made the run, or None if there is no such run."""
    try:
        return str(_connect().get_run(run_id).data.tags.get(_RELEASE_TAG, "0.4.0"))
    except MlflowException:
        return None


def _connect() -> mlflow.MlflowClient:
    logging.getLogger("mlflow").setLevel(logging.INFO if is_verbose() else logging.ERROR)
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
    # MLflow would copy the lock file of whatever project the user's current folder holds.
    os.environ.setdefault("MLFLOW_UV_AUTO_DETECT", "false")
    mlflow.set_tracking_uri(tracking_uri())
    if has_tracking_server():
        return _client_of_server()
    with exclusively(home() / ".mlflow.lock"):  # two first runs would both create the tables
        client = mlflow.MlflowClient()
        _experiment_id(client)
        follow_moved_home()
    return client


def _client_of_server() -> mlflow.MlflowClient:
    client = mlflow.MlflowClient()
    try:
        with contextlib.suppress(MlflowException):  # another first run may be creating it too
            _experiment_id(client)
            return client
        _experiment_id(client)
    except MlflowException as error:
        raise _unreachable(error.error_code) from None
    return client


def require_tracking() -> None:
    """Checked before the work. MLflow itself would retry a wrong address for minutes."""
    if not tracking_uri().startswith("http"):
        return
    impatient = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1", "MLFLOW_HTTP_REQUEST_TIMEOUT": "20"}
    with variables_set(impatient):
        _connect()


def _unreachable(reason: str) -> InputError:
    address = re.sub(r"//[^/]*@", "//", tracking_uri())
    return InputError(
        f"MLflow at {address} can't be used ({reason}). "
        "Check MLFLOW_TRACKING_URI and its credentials, and that the server is running."
    )


def _experiment_id(client: mlflow.MlflowClient) -> str:
    name = os.environ.get("MLFLOW_EXPERIMENT_NAME", _EXPERIMENT)
    if found := client.get_experiment_by_name(name):
        if found.lifecycle_stage != "active":
            client.restore_experiment(found.experiment_id)
        return str(found.experiment_id)
    # Without a server to keep them, artifacts would go to ./mlruns.
    artifacts = None if has_tracking_server() else Path(str(home()), "artifacts").as_uri()
    # Without this tag, the dashboard opens on its pages for tracing language models.
    kind = {"mlflow.experimentKind": "custom_model_development"}
    return client.create_experiment(name, artifacts, kind)


def _is_open(client: mlflow.MlflowClient, run_id: str) -> bool:
    try:
        return bool(client.get_run(run_id).info.lifecycle_stage == "active")
    except MlflowException:
        return False


def _requirement(distribution: importlib.metadata.Distribution) -> str:
    """Where this reelcap came from: by its name alone, pip could fetch another package."""
    origin = json.loads(distribution.read_text("direct_url.json") or "{}")
    if vcs := origin.get("vcs_info"):
        return f"reelcap @ {vcs['vcs']}+{origin['url']}@{vcs['commit_id']}"
    return f"reelcap @ {origin['url']}" if origin else f"reelcap=={distribution.version}"
