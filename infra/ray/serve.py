"""A web application as replicas on Ray Serve."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from components.base.errors import InputError
from components.base.lazy import lazy_imports
from infra.ray import cluster
from infra.ray.confinement import confine_serve_replica
from infra.ray.runtime import is_local, is_verbose, quieten, reason_of, start_ray, worker_settings

with lazy_imports():
    import ray
    from ray import serve


_NAME = "reelcap"


def deployment(
    build_app: Callable[[], Any], most_requests: int, replicas: int, cpus: float, gpus: float
) -> Any:
    """Returns a Ray Serve application, in which each replica calls `build_app` once."""
    is_private = is_local()

    def build() -> Any:
        if is_private:
            confine_serve_replica()
        return build_app()

    threads = {"OMP_NUM_THREADS": str(max(1, int(cpus)))}
    resources = {"num_cpus": cpus, "num_gpus": gpus}
    options = {
        "name": _NAME,
        "num_replicas": replicas,
        "max_ongoing_requests": most_requests,  # or a replica would never see a whole batch
        "ray_actor_options": resources | {"runtime_env": {"env_vars": worker_settings() | threads}},
    }
    return serve.deployment(**options)(serve.ingress(build)()).bind()  # type: ignore


@contextmanager
def served(
    build_app: Callable[[], Any], most_requests: int, replicas: int, host: str, port: int
) -> Iterator[None]:
    """Serves it while the block runs. The replicas share Ray's GPUs, or else its CPUs."""
    start_ray()
    quieten("ray.serve")
    resources = cluster.possible()
    if not 1 <= replicas <= resources.trainers:
        kind = "GPU" if resources.gpus else "CPU"
        raise InputError(
            f"--replicas is {replicas}, but each needs a {kind} and Ray has {resources.trainers}. "
            f"Give a number from 1 to {resources.trainers}."
        )
    cpus, gpus = (1, 1) if resources.gpus else (resources.cpus_each(replicas, 16), 0)
    logs = {"log_level": "INFO" if is_verbose() else "ERROR"}
    try:
        serve.start(http_options={"host": host, "port": port}, logging_config=logs)
        serve.run(deployment(build_app, most_requests, replicas, cpus, gpus), name=_NAME)
    except (RuntimeError, ray.exceptions.RayError) as error:
        raise InputError(
            f"Ray Serve could not start it ({reason_of(error)}). Check --port, and that every node "
            "can read the model. Run again with --verbose."
        ) from None
    try:
        yield
    finally:
        serve.delete(_NAME)
