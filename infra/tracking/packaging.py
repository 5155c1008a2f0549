"""A model folder as an MLflow model that can be installed and served elsewhere."""

import base64
import hashlib
import importlib.metadata
import json
import os
import zipfile
from pathlib import Path

import mlflow
from mlflow.models import ModelSignature
from mlflow.types import ColSpec, Schema

from infra.ray.runtime import CODE_ROOT

_LOADER_MODULE = "reelcap.pyfunc"  # stored in every run, so it can never be renamed
_PACKAGES = ("reelcap", "workflows", "tuning", "infra", "components")
_WHEEL = "Wheel-Version: 1.0\nGenerator: reelcap\nRoot-Is-Purelib: true\nTag: py3-none-any\n"


def package_model(folder: Path, target: Path, header: mlflow.models.Model) -> None:
    # MLflow makes a plain list a table whose column is named 0. That name must come first.
    inputs = Schema([ColSpec("binary", name, required=False) for name in (0, "video")])  # type: ignore
    header.signature = ModelSignature(inputs, Schema([ColSpec("string")]))
    installed = next(iter(importlib.metadata.distributions(name="reelcap")), None)  # a job's is not
    requirements = [_requirement(installed)] if installed else []
    # MLflow would copy the lock file of whatever project the user's current folder holds.
    os.environ.setdefault("MLFLOW_UV_AUTO_DETECT", "false")
    mlflow.pyfunc.save_model(
        str(target), _LOADER_MODULE, str(folder), mlflow_model=header, pip_requirements=requirements
    )
    if installed and requirements[0].startswith("wheels/"):
        _write_wheel(installed, target / requirements[0])


def _requirement(distribution: importlib.metadata.Distribution) -> str:
    """Where this reelcap came from: by its name alone, pip could fetch another package.

    One that came from this machine's disk travels with the model.
    """
    origin = json.loads(distribution.read_text("direct_url.json") or "{}")
    if not origin:
        return f"reelcap=={distribution.version}"
    if origin["url"].startswith("file:"):
        return f"wheels/reelcap-{distribution.version}-py3-none-any.whl"
    if vcs := origin.get("vcs_info"):
        return f"reelcap @ {vcs['vcs']}+{origin['url']}@{vcs['commit_id']}"
    return f"reelcap @ {origin['url']}"


def _write_wheel(distribution: importlib.metadata.Distribution, path: Path) -> None:
    """It zips the installed code, since a build would need the source tree and its tools."""
    found = (file for package in _PACKAGES for file in (CODE_ROOT / package).rglob("*"))
    sources = (file for file in found if file.is_file() and "__pycache__" not in file.parts)
    files = {file.relative_to(CODE_ROOT).as_posix(): file.read_bytes() for file in sorted(sources)}
    info = f"reelcap-{distribution.version}.dist-info"
    for name in ("METADATA", "entry_points.txt"):
        files[f"{info}/{name}"] = (distribution.read_text(name) or "").encode()
    files[f"{info}/WHEEL"] = _WHEEL.encode()
    lines = [f"{name},sha256={_hash(data)},{len(data)}" for name, data in files.items()]
    files[f"{info}/RECORD"] = "\n".join([*lines, f"{info}/RECORD,,"]).encode()
    path.parent.mkdir()
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as wheel:
        for name, data in files.items():
            wheel.writestr(name, data)


def _hash(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).rstrip(b"=").decode()
