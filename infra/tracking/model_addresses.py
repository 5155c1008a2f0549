"""Where the files of a run's model, or of a registered one, are kept.

MLflow resolves these addresses only through its global settings, which belong to the user.
"""

import re

import mlflow
from mlflow.exceptions import MlflowException

MODEL_NAME = "model"
_OF_A_RUN = re.compile(rf"(?:runs:/+)?(\w+)(?:/{MODEL_NAME}/?)?")
_LOGGED = re.compile(r"models:/(m-[0-9a-f]{32})/?")
_REGISTERED = re.compile(r"models:/([^/@]+)(?:@([^/]+)|/([^/]+))?/?")


def stored_at(client: mlflow.MlflowClient, reference: str) -> str:
    """Takes a run id or a `runs:/` or `models:/` address. A name alone is its latest version."""
    if found := _OF_A_RUN.fullmatch(reference):
        return str(client.get_logged_model(model_id_of(client, found[1])).artifact_location)
    if found := _LOGGED.fullmatch(reference):
        return str(client.get_logged_model(found[1]).artifact_location)
    if found := _REGISTERED.fullmatch(reference):
        version = _version(client, *found.groups())
        return stored_at(client, client.get_model_version_download_uri(found[1], version))
    return reference


def model_id_of(client: mlflow.MlflowClient, run_id: str) -> str:
    outputs = client.get_run(run_id).outputs
    if not (outputs and outputs.model_outputs):
        raise MlflowException("the run has logged no model")
    return str(outputs.model_outputs[-1].model_id)


def _version(client: mlflow.MlflowClient, name: str, alias: str | None, wanted: str | None) -> str:
    if alias:
        return str(client.get_model_version_by_alias(name, alias).version)
    if wanted and wanted.isdigit():
        return wanted
    stage = (wanted or "latest").lower()
    newest_of_each_stage = client.get_registered_model(name).latest_versions or ()
    numbers = [
        int(found.version)
        for found in newest_of_each_stage
        if stage in ("latest", str(found.current_stage).lower())
    ]
    if not numbers:
        raise MlflowException(f"{name} has no such version")
    return str(max(numbers))
