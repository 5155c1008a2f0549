"""The MLflow dashboard, on loopback."""

import os
import socket
import sys

from components.base.errors import InputError
from components.base.progress import note
from infra.home import has_tracking_server, home, tracking_uri
from infra.ray.runtime import is_verbose
from infra.tracking.moved_home import follow_moved_home

_HOST = "127.0.0.1"


def dashboard_command(port: int) -> list[str] | None:
    """Returns the command that serves it, or None where a server has it already."""
    if has_tracking_server():
        note("The dashboard is at the address in MLFLOW_TRACKING_URI.")
        return None
    store = tracking_uri()
    follow_moved_home()
    try:
        socket.create_server((_HOST, port)).close()
    except OSError as error:
        reason = os.strerror(error.errno or 0)
        raise InputError(f"Port {port}: {reason}. Choose another --port.") from None
    arguments = [
        *("--host", _HOST, "--port", str(port)),
        *("--backend-store-uri", store),
        *("--artifacts-destination", str(home() / "artifacts")),
        *("--workers", "1"),  # with jobs off too, 2 processes instead of 16
        *(() if is_verbose() else ("--uvicorn-opts", "--log-level warning")),
    ]
    note(f"The dashboard is starting at http://{_HOST}:{port}.")
    os.environ["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = "false"
    return [sys.executable, "-P", "-m", "mlflow", "server", *arguments]
