"""MLflow: embedded SQLite under the home, unless `MLFLOW_TRACKING_URI` names a server.

All goes through a client. MLflow's other functions share their address and their active run with
the user's program.
"""

import getpass
import json
import logging
import os
import re
import tempfile
import time
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, Literal
from urllib.parse import urlsplit

import mlflow
from mlflow.entities import Dataset, DatasetInput, LoggedModelOutput, Metric, Param
from mlflow.exceptions import MlflowException
from mlflow.utils.mlflow_tags import (
    MLFLOW_LOGGED_ARTIFACTS,
    MLFLOW_PARENT_RUN_ID,
    MLFLOW_RUN_NOTE,
    MLFLOW_USER,
)

from components import VERSION
from components.base.digest import digest
from components.base.errors import InputError
from components.io.locations import Location
from components.io.markup import as_entities
from components.io.transfer import local_copy
from components.settings.trees import flattened
from infra.home import has_tracking_server, home, public_tracking_uri, scratch, tracking_uri
from infra.locks import exclusively
from infra.process import variables_set
from infra.ray.runtime import is_verbose
from infra.tracking.model_addresses import MODEL_NAME, model_id_of, stored_at
from infra.tracking.moved_home import follow_moved_home
from infra.tracking.packaging import package_model

FORMAT_VERSION = 1
_EXPERIMENT = "reelcap"
_MOST_TAG_CHARACTERS = 5000
_RELEASE_TAG, _KEY_TAG = "reelcap.version", "reelcap.key"
_VERSION_TAG = {"reelcap.format_version": str(FORMAT_VERSION), _RELEASE_TAG: VERSION}
_FOR_TRAINING = "?workflowType=machine_learning"  # or the dashboard shows its pages for tracing
_HOW_TO_USE = "To use it: `reelcap caption {} VIDEOS`"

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

    def log_dataset(self, source: Location) -> None:
        """Fills the dashboard's Dataset column."""
        source = source.absolute()
        where = json.dumps({"uri": str(source)})
        dataset = Dataset(source.name[-200:], digest(where), "local", where)
        self._client.log_inputs(self.id, [DatasetInput(dataset, [])])

    def log_metrics(self, points: Iterable[tuple[str, float, int]]) -> None:
        """Takes each point as its name, its value and its step."""
        now = int(time.time() * 1000)
        metrics = [Metric(name, value, now, step) for name, value, step in points]
        self._client.log_batch(self.id, metrics=metrics)

    def log_document(self, name: str, document: Any) -> None:
        """Stores it as JSON or YAML, by the name's ending."""
        self._client.log_dict(self.id, document, name)

    def log_files(self, folder: Path) -> None:
        self._client.log_artifacts(self.id, str(folder))

    def log_text(self, name: str, text: str) -> None:
        self._client.log_text(self.id, text, name)

    def log_table(self, name: str, columns: Sequence[str], rows: Sequence[Sequence[Any]]) -> None:
        """Stores it as `mlflow.log_table` does, but replaces the table where that would append."""
        self.log_document(name, {"columns": columns, "data": rows})
        self.set_tag(MLFLOW_LOGGED_ARTIFACTS, json.dumps([{"path": name, "type": "table"}]))

    def set_tag(self, name: str, text: str) -> None:
        self._client.set_tag(self.id, name, text[:_MOST_TAG_CHARACTERS])

    def set_description(self, markdown: str) -> None:
        """Shows it on the run's first page. A long one is cut to the lines that fit."""
        self.set_tag(MLFLOW_RUN_NOTE, markdown[:_MOST_TAG_CHARACTERS].rpartition("\n")[0])

    def set_status(self, status: Status) -> None:
        if status == "RUNNING":
            self._client.update_run(self.id, status)
        else:
            self._client.set_terminated(self.id, status)

    def page_of(self, run_id: str) -> str:
        """Returns the address of a run's page, from any other page of the dashboard."""
        experiment = self._client.get_run(run_id).info.experiment_id
        return f"#/experiments/{experiment}/runs/{run_id}{_FOR_TRAINING}"

    def register_model(self, run_id: str, name: str, facts: Mapping[str, str]) -> str:
        """Returns the `models:/` URI of that run's model, which gets only one version of a name.

        The facts become the version's tags, and its description.
        """
        client, name = self._client, "reelcap-" + re.sub(r"[^\w-]", "-", name)
        versions = client.search_model_versions(f"run_id = '{run_id}'")
        version = next((found for found in versions if found.name == name), None)
        if version is not None:
            return f"models:/{name}/{version.version}"
        with suppress(MlflowException):  # it exists
            client.create_registered_model(name, description=_HOW_TO_USE.format(f"models:/{name}"))
        source, model_id = stored_at(client, run_id), model_id_of(client, run_id)
        version = client.create_model_version(name, source, run_id, dict(facts), model_id=model_id)
        uri = f"models:/{name}/{version.version}"
        listed = " ".join(f"{fact.replace('_', ' ')}: {text}." for fact, text in facts.items())
        description = f"{_HOW_TO_USE.format(uri)}\n\n{as_entities(listed)}"
        client.update_model_version(name, version.version, description[:_MOST_TAG_CHARACTERS])
        return uri

    @contextmanager
    def active(self) -> Iterator["Run"]:
        """The run ends with the block, as finished or as failed."""
        self.set_status("RUNNING")
        try:
            yield self
        except BaseException:
            self.set_status("FAILED")
            raise
        self.set_status("FINISHED")

    def log_model(self, folder: Location) -> None:
        """Stores the model folder as a pyfunc, as `mlflow.pyfunc.log_model` would."""
        experiment = self._client.get_run(self.id).info.experiment_id
        logged = self._client.create_logged_model(experiment, MODEL_NAME, self.id)
        header = mlflow.models.Model(logged.artifact_location, self.id, model_id=logged.model_id)
        with local_copy(folder) as local, tempfile.TemporaryDirectory(dir=scratch()) as packed:
            package_model(local, Path(packed), header)
            self._client.log_model_artifacts(logged.model_id, packed)
        self._client.finalize_logged_model(logged.model_id, "READY")
        self._client.log_outputs(self.id, [LoggedModelOutput(logged.model_id, 0)])


@contextmanager
def tracked_run(name: str, earlier_id: str | None) -> Iterator[Run]:
    """Continues the earlier run if it still exists, and otherwise starts one."""
    client = _connect()
    run_id = earlier_id if earlier_id and _is_open(client, earlier_id) else None
    run_id = (
        run_id or client.create_run(_experiment_id(client), None, _new_tags(), name).info.run_id
    )
    with Run(client, run_id).active() as run:
        yield run


def _new_tags() -> dict[str, str]:
    with suppress(KeyError, OSError):  # a container's user may have no name
        return _VERSION_TAG | {MLFLOW_USER: getpass.getuser()}
    return dict(_VERSION_TAG)


class KeyedRuns:
    """The runs under one parent, or under none, found by a key.

    The key is a tag that a run has from its creation, so no interruption can make it a twin.
    """

    def __init__(self, parent: Run | None = None) -> None:
        self._client = _connect()
        self._experiment = _experiment_id(self._client)
        self._tags = _new_tags() | ({MLFLOW_PARENT_RUN_ID: parent.id} if parent else {})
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
        """Returns the status of each run under the parent, by key."""
        search = partial(self._client.search_runs, [self._experiment], "".join(self._query))
        runs = list(page := search())
        while page.token:
            runs += (page := search(page_token=page.token))
        return {run.data.tags.get(_KEY_TAG, ""): run.info.status for run in runs}


def download_model(reference: str, into: Path) -> Path:
    """Returns the model folder of a run id, or of a `runs:/` or `models:/` URI."""
    client = _connect()
    try:
        uri = stored_at(client, reference)
        addresses = {"tracking_uri": tracking_uri(), "registry_uri": _registry_uri()}
        logged = Path(mlflow.artifacts.download_artifacts(uri, dst_path=str(into), **addresses))
        data = mlflow.models.Model.load(logged).flavors["python_function"]["data"]
    except (MlflowException, OSError, KeyError) as error:
        raise InputError(
            f"MLflow has no reelcap model at {reference} ({error}). "
            "Check the id, REELCAP_HOME and MLFLOW_TRACKING_URI."
        ) from None
    return logged / str(data)


def read_document(run_id: str, name: str) -> Any:
    """Returns a JSON document that the run logged."""
    client = _connect()
    try:
        with tempfile.TemporaryDirectory() as folder:
            return json.loads(Path(client.download_artifacts(run_id, name, folder)).read_bytes())
    except (MlflowException, OSError):
        raise InputError(
            f"MLflow has no run {run_id} with {name}. "
            "Check the id, --split, REELCAP_HOME and MLFLOW_TRACKING_URI."
        ) from None


def reelcap_version_of(run_id: str) -> str | None:
    """Returns the version that made the run, or None if there is no such run."""
    try:
        return str(_connect().get_run(run_id).data.tags.get(_RELEASE_TAG, "0.4.0"))
    except MlflowException:
        return None


def runs_page() -> str:
    """Returns what follows the dashboard's address to open it on reelcap's runs."""
    return f"/#/experiments/{_experiment_id(_connect())}/runs{_FOR_TRAINING}"


def _registry_uri() -> str:
    return os.environ.get("MLFLOW_REGISTRY_URI") or tracking_uri()


def _connect() -> mlflow.MlflowClient:
    logging.getLogger("mlflow").setLevel(logging.INFO if is_verbose() else logging.ERROR)
    os.environ.setdefault("MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR", "false")
    os.environ.setdefault("MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT", "true")
    if has_tracking_server():
        return _client_of_server()
    with exclusively(home() / ".mlflow.lock"):  # two first runs would both create the tables
        client = mlflow.MlflowClient(tracking_uri(), _registry_uri())
        _experiment_id(client)
        follow_moved_home()
    return client


def _client_of_server() -> mlflow.MlflowClient:
    client = mlflow.MlflowClient(tracking_uri(), _registry_uri())
    try:
        with suppress(MlflowException):  # another first run may be creating it too
            _experiment_id(client)
            return client
        _experiment_id(client)
    except MlflowException as error:
        if "Invalid Host header" in error.message:
            host = urlsplit(public_tracking_uri()).netloc
            raise InputError(
                f"MLflow at {public_tracking_uri()} refuses to be called by that name. "
                f"Start `mlflow server` with --allowed-hosts {host}."
            ) from None
        raise _unreachable(error.error_code) from None
    return client


def require_tracking() -> None:
    """Checks the server before the work. MLflow itself would retry a wrong address for minutes."""
    if not tracking_uri().startswith("http"):
        return
    impatient = {"MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1", "MLFLOW_HTTP_REQUEST_TIMEOUT": "20"}
    with variables_set(impatient):
        _connect()


def _unreachable(reason: str) -> InputError:
    return InputError(
        f"MLflow at {public_tracking_uri()} can't be used ({reason}). "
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
