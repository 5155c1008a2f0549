"""The one place where Ray starts. A local Ray listens on loopback and contacts nothing else.

Ray reads its settings when it is imported, so it is imported lazily, after `configure_ray`.
"""

import atexit
import contextlib
import copyreg
import dataclasses
import functools
import importlib
import logging
import os
import re
import secrets
import shutil
import signal
import sys
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from pkgutil import resolve_name
from types import ModuleType
from typing import Any

from components.base.errors import InputError
from components.base.lazy import lazy_imports
from components.base.progress import note
from infra import NO_TELEMETRY
from infra.home import home_name
from infra.process import variables_set, without_standard_error
from infra.ray.budget import usable_cpus
from infra.ray.confinement import CLUSTER_CONFIG, require_confinement

with lazy_imports():
    import ray
    from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

    from components.hardware.gpus import usable_gpus


_EVERYWHERE = {
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "disabled://",
    "RAY_ENABLE_UV_RUN_RUNTIME_ENV": "0",  # or `uv run` builds the workers a new environment
    "RAY_TRAIN_HEALTH_CHECK_INTERVAL_S": "0.2",
    **NO_TELEMETRY,
}
_JOINED = "REELCAP_ON_CLUSTER"  # set for workers, which have no RAY_ADDRESS
LOOPBACK = "lo0" if sys.platform == "darwin" else "lo"
_ONE_MACHINE = {
    "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # loopback only, on Linux too
    "RAY_TRAIN_ENABLE_PREEMPTION_WATCHER": "0",
    "RAY_worker_niceness": "0",
    "GLOO_SOCKET_IFNAME": LOOPBACK,
    "NCCL_SOCKET_IFNAME": LOOPBACK,
}
# What a job or a worker must share with the user's shell. None is a secret.
_USER_VARIABLES = (
    *("REELCAP_HOME", "REELCAP_DECODE_TIMEOUT", "MLFLOW_TRACKING_URI", "MLFLOW_EXPERIMENT_NAME"),
    *("AWS_ENDPOINT_URL", "AWS_ENDPOINT_URL_S3", "AWS_REGION", "AWS_DEFAULT_REGION"),
    "REELCAP_TRUST",
)
CODE_ROOT = Path(__file__).resolve().parents[2]

_is_ours = False  # whether `start_ray` made this process's connection to Ray
_sent_by_value: set[ModuleType] = set()


def is_verbose() -> bool:
    return logging.getLogger("reelcap").isEnabledFor(logging.DEBUG)


def quieten(package: str) -> None:
    """Hides the logs of one of Ray's libraries, unless they are asked for."""
    importlib.import_module(package)  # first, since that sets its level
    logging.getLogger(package).setLevel(logging.INFO if is_verbose() else logging.CRITICAL)


def is_local() -> bool:
    """Returns whether the work is for a private Ray, and not for a cluster or a Ray of
    the user's.
    """
    is_users = "ray" in sys.modules and ray.is_initialized() and not _is_ours and not _is_worker()
    has_address = os.environ.get("RAY_ADDRESS", "") not in ("", "local")
    return not (is_users or has_address or _JOINED in os.environ)


def _is_worker() -> bool:
    return ray.get_runtime_context().get_actor_id() is not None


def worker_settings() -> dict[str, str]:
    """Returns the variables that a worker must share with this process.

    They go with each piece of work, since a running Ray may not have been started for this home.
    """
    joined = {} if is_local() else {_JOINED: "1"}
    return _EVERYWHERE | user_settings() | {"REELCAP_HOME": home_name()} | joined


def user_settings() -> dict[str, str]:
    """Returns them without any address that holds a password, which the dashboard would show."""
    found = {name: os.environ[name] for name in _USER_VARIABLES if os.environ.get(name)}
    return {name: value for name, value in found.items() if not re.match(r"[\w+]+://[^/]*@", value)}


def reason_of(error: BaseException) -> str:
    """Returns the error's first line, since Ray's messages run to a page."""
    cause = getattr(error, "cause", None) or error
    return f"{type(cause).__name__}: {str(cause).strip().partition(chr(10))[0][:200]}"


def configure_ray() -> None:
    settings = _EVERYWHERE | (_ONE_MACHINE if is_local() else {})
    is_waiting = "ray" in sys.modules and is_local() and not ray.is_initialized()
    if is_waiting and ray._private.ray_constants.ENABLE_RAY_CLUSTER:
        raise InputError(
            "Ray was imported before reelcap could confine it to loopback. "
            "Set RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER=0, or start Ray yourself."
        )
    os.environ.update(settings)
    if not is_verbose():  # Ray's core would log an error of each pool that Ray Data starts
        os.environ.setdefault("RAY_BACKEND_LOG_LEVEL", "fatal")


def start_ray() -> None:
    """Uses the Ray that is running, or joins the one at `RAY_ADDRESS`, or starts a private one."""
    global _is_ours
    configure_ray()
    # A user's dataclass that is sent whole would arrive with a copy of this marker as a default.
    copyreg.pickle(type(dataclasses.MISSING), lambda _: (resolve_name, ("dataclasses:MISSING",)))
    for module in _sent_by_value:
        if sys.modules.get(module.__name__) is module:
            ray.cloudpickle.register_pickle_by_value(module)
    if ray.is_initialized():
        return
    verbose = is_verbose()
    # Even without its workers' logs, Ray would print a dead node's whole state.
    ray._private.worker._worker_logs_enabled = verbose
    options: dict[str, Any] = {
        "log_to_driver": verbose,
        "logging_level": "INFO" if verbose else "ERROR",
    }
    shared, _is_ours = worker_settings(), True
    # Ray puts the current folder first on its workers' import path, where a user's own
    # `components` package would hide ours.
    with contextlib.chdir(CODE_ROOT), keeping_handler(signal.SIGTERM):
        if not is_local():
            os.environ["RAY_OVERRIDE_JOB_RUNTIME_ENV"] = "1"  # a job may have set some already
            try:
                _init(runtime_env={"env_vars": shared}, **options)
            except (ConnectionError, ray.exceptions.AuthenticationError) as error:
                raise InputError(
                    f"Ray at {os.environ['RAY_ADDRESS']} can't be joined ({reason_of(error)}). "
                    "Check RAY_ADDRESS and Ray's token, or use `reelcap submit`."
                ) from None
            # Nodes on one machine each unpack a job's folder anew, from under its processes.
            # So they do it now, before this one returns to that folder.
            on_every_node(os.getpid)
            return
        note("Starting Ray")
        worker_environment = {"env_vars": {"HOME": str(Path.home())}}
        options["num_gpus"] = usable_gpus()  # Ray would also count those that PyTorch can't use
        # Ray heeds a container's limit, but not the cores that taskset or Slurm allow.
        counted = ray._private.utils.get_num_cpus(override_docker_cpu_warning=True)
        options["num_cpus"] = min(usable_cpus(), counted)
        with private_home():
            require_confinement()
            # "local" never joins another program's cluster that happens to be running.
            _init("local", include_dashboard=False, runtime_env=worker_environment, **options)


def _init(*address: str, **options: Any) -> None:
    """Ray's core announces the level of its logs, however quiet that is."""
    with contextlib.nullcontext() if is_verbose() else without_standard_error():
        ray.init(*address, **options)


@contextlib.contextmanager
def leaving_ray_as_it_is() -> Iterator[None]:
    """If the block starts or joins a Ray, that ends with it. One that was running stays."""
    global _is_ours
    was_running = "ray" in sys.modules and ray.is_initialized()
    _is_ours = _is_ours and was_running
    try:
        yield
    finally:
        if _is_ours and not was_running:
            _is_ours = False
            ray.shutdown()


def send_by_value(modules: Iterable[ModuleType]) -> None:
    """Has Ray send these modules' classes and functions whole, for workers that lack them."""
    _sent_by_value.update(modules)


def living_nodes() -> dict[str, dict[str, float]]:
    """Returns the resources of each, by its id."""
    return {node["NodeID"]: node["Resources"] for node in ray.nodes() if node["Alive"]}


def on_node(node_id: str) -> dict[str, Any]:
    """Returns ray's options for a task or an actor that needs no CPU, and must run there."""
    return {"num_cpus": 0, "scheduling_strategy": NodeAffinitySchedulingStrategy(node_id, False)}


def on_every_node[T](function: Callable[[], T]) -> list[T]:
    """Returns its result on each node, except for nodes that go meanwhile."""
    remote, results = ray.remote(lambda: function()), []
    for asked in [remote.options(**on_node(node)).remote() for node in living_nodes()]:
        with contextlib.suppress(ray.exceptions.RayError):
            results.append(ray.get(asked))
    return results


@contextlib.contextmanager
def keeping_handler(number: signal.Signals) -> Iterator[None]:
    """Restores the signal's handler after the block, since Ray takes over signals for good."""
    handler = signal.getsignal(number)
    try:
        yield
    finally:
        if threading.current_thread() is threading.main_thread():
            signal.signal(number, handler)


@contextlib.contextmanager
def private_home() -> Iterator[None]:
    """Ray asks cloud metadata addresses where it is, unless HOME holds a cluster config."""
    home = _private_folder()
    os.environ["RAY_AUTH_TOKEN_PATH"] = str(home / "token")
    with variables_set({"HOME": str(home)}):
        yield


@functools.cache  # Ray reads its token only once in a process
def _private_folder() -> Path:
    home = Path(tempfile.mkdtemp(prefix="reelcap-ray-"))
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    (home / CLUSTER_CONFIG).write_text("{}")
    (home / "token").write_text(secrets.token_hex(32))
    return home
