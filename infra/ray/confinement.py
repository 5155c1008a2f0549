"""Checks that the installed Ray still obeys the settings that keep it to this machine.

Those settings are not public. If a release of Ray changes them, no Ray is started.
"""

import importlib
import inspect
import ipaddress
import os
from typing import Any

from components.base.errors import InputError
from components.base.lazy import lazy_imports

with lazy_imports():
    from unittest import mock

    import ray


CLUSTER_CONFIG = "ray_bootstrap_config.yaml"  # in HOME; Ray asks about clouds only without it


def require_confinement() -> None:
    """Call this just before `ray.init`, with the environment that Ray will start in."""
    try:
        is_open = ray._private.ray_constants.ENABLE_RAY_CLUSTER
        if is_open or not ipaddress.ip_address(ray.util.get_node_ip_address()).is_loopback:
            raise _refusal("listen on every network interface")
        if _asks_cloud_addresses():
            raise _refusal("ask cloud metadata addresses where it is running")
    except (ImportError, AttributeError, TypeError) as error:
        raise _refusal(f"not be known to stay on this machine ({error})") from None


def confine_serve_replica() -> None:
    """Call this while a replica is built. It would otherwise listen on every interface."""
    replica: Any = importlib.import_module("ray.serve._private.replica")
    add_port = replica.add_port_to_grpc_server
    replica.add_port_to_grpc_server = lambda server, _address: add_port(server, "127.0.0.1:0")


def _asks_cloud_addresses() -> bool:
    """Runs the step of Ray's dashboard that would ask, with the request itself replaced."""
    usage = importlib.import_module("ray._common.usage.usage_lib")
    dashboard = os.path.join(os.path.dirname(inspect.getfile(usage)), "..", "..", "dashboard")
    try:  # read as text, since importing the dashboard takes a second
        with open(f"{dashboard}/modules/usage_stats/usage_stats_head.py", encoding="utf-8") as file:
            caller = file.read()
    except OSError as error:
        raise ImportError(error) from None
    with mock.patch.object(usage, "get_cloud_from_metadata_requests") as request:
        usage.get_cluster_config_to_report(os.path.expanduser(f"~/{CLUSTER_CONFIG}"))
    return request.called or f"~/{CLUSTER_CONFIG}" not in caller


def _refusal(danger: str) -> InputError:
    return InputError(
        f"Ray {ray.__version__} would {danger}, so it is not started. "
        "Install a version that reelcap asks for (`pip check` names it), or start Ray yourself."
    )
