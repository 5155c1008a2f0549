"""`reelcap doctor`: what this machine or cluster will use, and whether that works."""

import socket
from collections.abc import Callable
from typing import Any

from components.base.lazy import lazy_imports
from components.io.transfer import require_writable_folder
from infra.home import has_tracking_server, home, public_tracking_uri
from infra.ray import cluster
from infra.ray.runtime import is_local, on_every_node, start_ray

with lazy_imports():
    from infra.ray.sharing import require_shared_state
    from infra.tracking.runs import require_tracking
    from workflows.features.machine import Finding, finding, machine_findings


def doctor() -> list[dict[str, Any]]:
    checks: dict[str, Callable[[], str]] = {"home": _home, "MLflow": _tracking, "Ray": _ray}
    findings: list[Finding] = [finding(name, check) for name, check in checks.items()]
    if is_local():
        return [*machine_findings(), *findings]
    if "error" in findings[-1]:
        return findings
    return [row for rows in on_every_node(_node_findings) for row in rows] + findings


def _node_findings() -> "list[Finding]":
    return [row | {"node": socket.gethostname()} for row in machine_findings()]


def _home() -> str:
    require_writable_folder(home())
    return f"{home()}, which can be written"


def _tracking() -> str:
    if not has_tracking_server():
        return f"{public_tracking_uri()}, with no server"
    require_tracking()
    return f"{public_tracking_uri()}, which answers"


def _ray() -> str:
    if is_local():
        return "a private one on loopback, since RAY_ADDRESS is not set"
    start_ray()
    require_shared_state()
    now, most = cluster.present(), cluster.possible()
    growth = f", and may grow to {most.cpus} and {most.gpus}" if most != now else ""
    return f"the cluster has {now.cpus} CPUs and {now.gpus} GPUs{growth}"
