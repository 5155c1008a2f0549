"""The application of `reelcap serve`, for a server that you run yourself."""

from typing import Any

from components.settings.reading import parse_overrides
from components.settings.validation import validate
from reelcap.calling import AnyPath, Settings, overrides_in, plain
from workflows.commands.serve import RayArguments, ray_application
from workflows.serving.app import build_app


def asgi_app(model: AnyPath, *, settings: Settings | None = None, max_megabytes: int = 200) -> Any:
    """Loads the model, and returns an ASGI application to run or to mount in your own."""
    return build_app(plain(model), parse_overrides(overrides_in(settings)), "", max_megabytes)


def ray_app(arguments: dict[str, Any]) -> Any:
    """Builds it for Ray Serve, which names this function as `reelcap.serving:ray_app`.

    The arguments are `model`, and optionally `settings`, `max_megabytes`, `replicas`, and each
    replica's `cpus` and `gpus`.
    """
    return ray_application(validate(RayArguments, plain(arguments), "the application's arguments"))
