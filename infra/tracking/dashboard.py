"""The MLflow dashboard, on loopback."""

import os
import sys

from components.base.progress import note
from infra.home import has_tracking_server, home, public_tracking_uri, tracking_uri
from infra.ports import listening_socket, web_address
from infra.ray.runtime import is_verbose
from infra.tracking.runs import require_tracking, runs_page

_HOST = "127.0.0.1"


def dashboard_command(port: int) -> list[str] | None:
    """Returns the command that serves it, or None where a server has it already."""
    if has_tracking_server():
        require_tracking()
        note(f"The dashboard is at {public_tracking_uri().rstrip('/')}{runs_page()}")
        return None
    listening_socket(_HOST, port).close()
    arguments = [
        *("--host", _HOST, "--port", str(port)),
        *("--backend-store-uri", tracking_uri()),
        *("--artifacts-destination", str(home() / "artifacts")),
        *("--workers", "1"),  # with jobs off too, 2 processes instead of 16
        *(() if is_verbose() else ("--uvicorn-opts", "--log-level warning")),
    ]
    note(f"The dashboard is starting at {web_address(_HOST, port)}{runs_page()}")
    os.environ["MLFLOW_SERVER_ENABLE_JOB_EXECUTION"] = "false"
    return [sys.executable, "-P", "-m", "mlflow", "server", *arguments]
