"""The nodes that a cluster's autoscaler may run.

Ray tells a driver nothing of them, so they are read on the head from the autoscaler's own settings.
"""

import functools
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import psutil
import yaml

from components.base.errors import InputError
from components.base.lazy import lazy_imports
from infra.ray.runtime import is_local, living_nodes, on_node, reason_of

with lazy_imports():
    import ray
    from ray.autoscaler._private.kuberay.autoscaling_config import AutoscalingConfigProducer


Node = Mapping[str, float]  # its resources

_HEAD, _SETTINGS_FLAG = "node:__internal_head__", "--autoscaling-config="
_MOST_NODES = 1000  # KubeRay's default limit is two billion


def possible_nodes() -> list[Node]:
    """Returns them with the head, and none where there is no autoscaler."""
    context = ray.get_runtime_context()
    return [] if is_local() else _asked_of_head(context.gcs_address, context.get_session_name())


def nodes_allowed_by(settings: Mapping[str, Any]) -> list[Node]:
    """Under a limit on all workers, those with GPUs are counted first."""
    kinds, head = settings["available_node_types"], settings["head_node_type"]
    most = min(settings.get("max_workers", _MOST_NODES), _MOST_NODES)
    workers = [
        kind.get("resources", {})
        for name, kind in kinds.items()
        for _ in range(min(kind.get("max_workers", 0 if name == head else most), most))
    ]
    workers.sort(key=lambda node: (node.get("GPU", 0), node.get("CPU", 0)), reverse=True)
    return [kinds[head].get("resources", {}), *workers[:most]]


@functools.cache
def _asked_of_head(address: str, _session: str) -> list[Node]:
    [head] = (node for node, resources in living_nodes().items() if _HEAD in resources)
    try:
        settings = ray.get(ray.remote(_settings).options(**on_node(head)).remote(address))
    except ray.exceptions.RayTaskError as error:
        raise InputError(
            f"The autoscaler's settings can't be read on Ray's head ({reason_of(error)}). Let the "
            "head read the file given as --autoscaling-config or, on Kubernetes, its RayCluster."
        ) from None
    return nodes_allowed_by(settings) if settings else []


def _settings(address: str) -> Any:
    port = address.rpartition(":")[2]  # one machine may have several heads, and each has many names
    for process in psutil.process_iter(["cmdline"]):
        words = process.info["cmdline"] or []
        is_ours = any(w.startswith("--gcs-address=") and w.endswith(f":{port}") for w in words)
        if is_ours and any(Path(word).name == "monitor.py" for word in words):
            paths = (w.removeprefix(_SETTINGS_FLAG) for w in words if w.startswith(_SETTINGS_FLAG))
            return next((yaml.safe_load(Path(p).expanduser().read_bytes()) for p in paths), None)
    # KubeRay runs its autoscaler in another container, in place of that process.
    named = [os.environ.get(name) for name in ("RAY_CLUSTER_NAME", "RAY_CLUSTER_NAMESPACE")]
    return AutoscalingConfigProducer(*named)() if all(named) else None
