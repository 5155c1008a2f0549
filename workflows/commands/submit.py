"""`reelcap submit`: runs a command on a cluster, with what it needs from this machine."""

import contextlib
import json
import os
from collections.abc import Sequence
from typing import Any

from components.base.errors import InputError
from components.base.progress import note
from infra.ray.jobs import JobServer
from infra.ray.runtime import user_settings
from workflows.submitting.job_files import JobFiles


def submit(
    command: Sequence[str],
    job_files: JobFiles,
    address: str | None,
    wait: bool,
    passed: Sequence[str],
) -> dict[str, Any]:
    """The command is as `job_files` rewrote it. `passed` names further variables for the job."""
    environment = user_settings()
    for name in passed:
        if name not in os.environ:
            raise InputError(f"--env names {name}, which is not set here. Set it, or leave it out.")
        environment[name] = os.environ[name]
    if "REELCAP_HOME" in environment:
        environment["REELCAP_HOME"] = job_files.output(environment["REELCAP_HOME"])
    if (tracking := environment.get("MLFLOW_TRACKING_URI", "")).startswith("sqlite:///"):
        file = job_files.output(tracking.removeprefix("sqlite:///"))
        environment["MLFLOW_TRACKING_URI"] = f"sqlite:///{file}"
    server = JobServer(address)
    server.require_visible(job_files.read, job_files.written)
    job_id = server.submit(["reelcap", *command], job_files.files, environment)
    note(f"Job {job_id} is sent. `ray job stop --address {server.address} {job_id}` stops it.")
    if not wait:
        return {"job_id": job_id}
    try:
        exit_code, last_line = server.follow(job_id)
    except KeyboardInterrupt:
        note("The job goes on.")
        raise
    report = {"job_id": job_id, "exit_code": exit_code}
    with contextlib.suppress(json.JSONDecodeError):  # a job that was refused has no result
        report |= {"result": json.loads(last_line)} if "--json" in command else {}
    return report
