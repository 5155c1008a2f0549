"""`reelcap submit`: runs a command on a cluster, with what it needs from this machine."""

import contextlib
import json
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from components.errors import InputError
from components.files import read_text
from components.locations import location
from components.model_folder import is_model_folder
from components.progress import note
from components.settings import digest
from components.validation import flattened, parse_overrides, read_yaml
from infra.home import is_model_reference
from infra.jobs import JobServer
from infra.ray_runtime import user_settings

_YAML = (".yaml", ".yml")
_KEY_OF_A_FILE = re.compile(r".*(word_vectors|corpus|corpus\.files|network)")


class Parcel:
    """Each method takes an argument as the user gave it, and returns what the job is given."""

    def __init__(self) -> None:
        self.files: dict[str, str] = {}
        self.read: list[Path] = []
        self.written: list[Path] = []

    def input(self, name: str) -> str:
        return self._noted(name, self.read)

    def output(self, name: str) -> str:
        return self._noted(name, self.written)

    def model(self, name: str) -> str:
        return name if is_model_reference(name) and not os.path.exists(name) else self.input(name)

    def preset(self, name: str) -> str:
        """A recipe, study or feature set. The user's own file travels with the job."""
        if is_model_folder(folder := location(name)) or is_model_folder(folder.parent):
            return self.input(name)  # to repeat a run, its whole folder may be needed
        if not name.lower().endswith(_YAML) or not isinstance(path := location(name), Path):
            return name
        stays = not path.is_absolute() and ".." not in path.parts
        sent = name if stays else f"sent/{digest(str(path.resolve()))}/{path.name}"
        if sent not in self.files:
            tree, self.files[sent] = read_yaml(path), read_text(path)
            self.files[sent] = self._with_files(self.files[sent], tree)
        return sent

    def override(self, text: str) -> str:
        key, _, value = text.partition("=")
        return f"{key}={self._with_files(value, parse_overrides([text]))}"

    def _with_files(self, text: str, tree: dict[str, Any]) -> str:
        """With each file that the settings name, as the cluster finds it."""
        renamed = {}
        for key, value in flattened(tree):
            for name in value if isinstance(value, list) else [value]:
                if isinstance(name, str) and name.lower().endswith(_YAML):
                    renamed[name] = self.preset(name)
                elif _KEY_OF_A_FILE.fullmatch(key) and os.path.exists(
                    os.path.expanduser(str(name))
                ):
                    renamed[str(name)] = self.input(str(name))
        whole_names = rf"(?<![\w./~-])({'|'.join(map(re.escape, renamed))})(?![\w./:-])"
        return re.sub(whole_names, lambda found: renamed[found[1]], text) if renamed else text

    def _noted(self, name: str, paths: list[Path]) -> str:
        if not isinstance(path := location(name), Path):
            return name
        paths.append(path.absolute())
        return str(paths[-1])


def submit(
    command: Sequence[str], parcel: Parcel, address: str | None, wait: bool, passed: Sequence[str]
) -> dict[str, Any]:
    """command: as the parcel rewrote it. passed: further variables that the job is given."""
    environment = user_settings()
    for name in passed:
        if name not in os.environ:
            raise InputError(f"--env names {name}, which is not set here. Set it, or leave it out.")
        environment[name] = os.environ[name]
    if "REELCAP_HOME" in environment:
        environment["REELCAP_HOME"] = parcel.output(environment["REELCAP_HOME"])
    if (tracking := environment.get("MLFLOW_TRACKING_URI", "")).startswith("sqlite:///"):
        file = parcel.output(tracking.removeprefix("sqlite:///"))
        environment["MLFLOW_TRACKING_URI"] = f"sqlite:///{file}"
    server = JobServer(address)
    server.require_visible(parcel.read, parcel.written)
    job_id = server.submit(["reelcap", *command], parcel.files, environment)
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
