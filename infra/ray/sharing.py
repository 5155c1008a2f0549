"""Refusing paths that not every node sees. Run as a program, it checks for `submit`."""

import contextlib
import itertools
import json
import os
import sys
import tempfile
import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from components.base.errors import InputError
from components.io.locations import Location
from components.io.transfer import nearest_existing, remove_folder
from infra.home import home, home_name, tracking_uri
from infra.ray.runtime import is_local, on_every_node, start_ray

# A file or folder, with its modification time in seconds where that is known.
Evidence = tuple[str, int | None]

_REMEDY = "Put it in a bucket (s3://…), or on a disk that every node mounts at this path."


def unseen(evidence: Sequence[Evidence]) -> list[int]:
    """Returns which of them this machine lacks. The time tells a shared path from a namesake."""
    return [
        number
        for number, (path, time) in enumerate(evidence)
        if not os.path.exists(path) or time not in (None, int(os.path.getmtime(path)))
    ]


@contextmanager
def evidence_of(read: Sequence[Path], written: Sequence[Path]) -> Iterator[list[Evidence]]:
    """Yields evidence for each path. A place to write to has a marker while the block runs."""
    markers = [nearest_existing(path) for path in written]
    markers = [(p if p.is_dir() else p.parent) / f".reelcap-{uuid.uuid4().hex}" for p in markers]
    try:
        for marker in markers:
            with contextlib.suppress(OSError):  # it is then unseen, and refused
                marker.touch()
        times = [int(path.stat().st_mtime) if path.exists() else None for path in read]
        yield [*zip(map(str, read), times, strict=True), *((str(m), None) for m in markers)]
    finally:
        for marker in filter(Path.exists, markers):
            marker.unlink()


def refusal(path: Location, who: str) -> InputError:
    name = f"REELCAP_HOME, {path}," if str(path) == home_name() else path
    return InputError(f"{name} is not visible to {who}. {_REMEDY}")


def require_shared(read: Sequence[Location] = (), written: Sequence[Location] = ()) -> None:
    """Every node of the cluster must see these. A copy at the same path will do for reading."""
    local = [path for path in read if isinstance(path, Path) and path.exists()]
    places = [path.absolute() for path in written if isinstance(path, Path)]
    if is_local() or not (local or places):
        return
    start_ray()
    with evidence_of([], places) as markers:
        evidence = [*((str(path.absolute()), None) for path in local), *markers]
        for number in itertools.chain(*on_every_node(partial(unseen, evidence))):
            raise refusal([*local, *places][number], "every node of the cluster")


def require_shared_home() -> None:
    require_shared(written=[home()])


def require_shared_state() -> None:
    """Every node must see the home, and MLflow's SQLite file if there is one."""
    require_shared_home()
    if (uri := tracking_uri()).startswith("sqlite:///"):
        try:
            require_shared(written=[Path(uri.removeprefix("sqlite:///"))])
        except InputError:
            raise InputError(
                f"MLflow's {uri} is on one node only, and would be lost with it. Start "
                "`mlflow server`, and set MLFLOW_TRACKING_URI to its http:// address."
            ) from None


@contextmanager
def ray_storage() -> Iterator[dict[str, Any]]:
    """Options of a `RunConfig`: Ray Train and Tune insist on a place that all nodes share."""
    if isinstance(root := home(), Path):
        with tempfile.TemporaryDirectory(prefix=".ray-", dir=root) as storage:
            yield {"storage_path": storage}
        return
    folder = root / f".ray-{uuid.uuid4().hex}"
    try:
        yield {"storage_path": folder.key, "storage_filesystem": folder.filesystem}
    finally:
        remove_folder(folder)


if __name__ == "__main__":
    print(json.dumps(unseen(json.loads(sys.argv[1]))))
