"""`reelcap serve`: captions uploads over HTTP."""

import os
import threading
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from components.base.lazy import lazy_imports
from components.base.progress import note
from components.settings.base import Settings, bounded
from components.settings.reading import Overrides, parse_overrides
from components.settings.trees import Tree
from infra.ports import listening_socket, web_address
from infra.ray.runtime import is_verbose
from infra.ray.serve import deployment, served
from workflows.captioning.opening import open_model

with lazy_imports():
    import uvicorn

    from workflows.serving import app


@dataclass(frozen=True)
class RayArguments(Settings):
    model: str
    settings: Tree = field(default_factory=dict)
    max_megabytes: int = bounded(200, ge=1)
    replicas: int = bounded(1, ge=1)
    cpus: float = bounded(1.0, ge=0)
    gpus: float = bounded(0.0, ge=0)


def serve(
    model: str,
    overrides: Overrides,
    host: str,
    port: int,
    most_megabytes: int,
    replicas: int | None,
) -> None:
    """Runs until it is interrupted. With `replicas`, it runs on Ray Serve."""
    changes = parse_overrides(overrides)
    with listening_socket(host, port) as socket:  # first, since a model may take a minute to load
        port = socket.getsockname()[1]
        build = partial(app.build_app, _from_anywhere(model), changes, host, most_megabytes)
        if replicas is None:
            level = "info" if is_verbose() else "warning"
            server = uvicorn.Server(uvicorn.Config(build(), log_level=level))
            _announce(host, port)
            server.run([socket])
            return
        open_model(model, changes)  # for a plain message, where the replicas would only fail
    with served(build, app.MOST_UPLOADS, replicas, host, port):
        _announce(host, port)
        threading.Event().wait()


def ray_application(given: RayArguments) -> Any:
    """Returns it for whoever runs Ray Serve themselves, and so chooses where it listens."""
    changes = parse_overrides(given.settings)
    build = partial(app.build_app, _from_anywhere(given.model), changes, "", given.max_megabytes)
    return deployment(build, app.MOST_UPLOADS, given.replicas, given.cpus, given.gpus)


def _from_anywhere(model: str) -> str:
    """A replica has another current folder."""
    return os.path.abspath(model) if os.path.exists(model) else model


def _announce(host: str, port: int) -> None:
    note(f"Serving at {web_address(host, port)}. POST a video to /caption, or open that address.")
    if not app.is_loopback(host):
        note("It asks for no password, so anyone who can reach that address can use it.")
