"""What every function of the API shares: plain arguments, and a process left as it was found."""

import logging
import os
import sys
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from components.base.errors import InputError
from components.base.lazy import lazy_imports
from components.io.locations import Location, location

with lazy_imports():
    from infra.ray.runtime import leaving_ray_as_it_is


AnyPath = str | os.PathLike[str]
Settings = Mapping[str, Any] | Iterable[str]

_QUIETENED = ("mlflow", "ray.data", "ray.train", "ray.tune")
_one_at_a_time = threading.RLock()  # since the environment is the whole process's


@contextmanager
def call(home: AnyPath | None = None) -> Iterator[None]:
    """Runs the block with this home, and then undoes what it did to the process's settings."""
    if not hasattr(os, "fork"):
        raise InputError(
            "reelcap needs fork, which Windows lacks. Run it under WSL 2, or on Linux."
        )
    with _one_at_a_time:
        variables, silenced = dict(os.environ), logging.root.manager.disable
        loggers = [logging.getLogger(name) for name in _QUIETENED if name in sys.modules]
        levels = [logger.level for logger in loggers]
        try:
            if home is not None:
                os.environ["REELCAP_HOME"] = os.fspath(home)
            with leaving_ray_as_it_is():
                yield
        finally:
            logging.disable(silenced)
            for logger, level in zip(loggers, levels, strict=True):
                logger.setLevel(level)
            for name in os.environ.keys() - variables.keys():
                del os.environ[name]
            os.environ.update(variables.items() - os.environ.items())


def overrides_in(settings: Settings | None) -> Iterable[str] | dict[str, Any]:
    if isinstance(settings, Mapping):
        return dict(plain(settings))
    return [settings] if isinstance(settings, str) else settings or ()


def plain(value: Any) -> Any:
    """Returns the value as YAML would give it, with paths as text and a captioner by its name."""
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple | range):
        return list(map(plain, value))
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    if isinstance(value, type):
        if not hasattr(value, "method_name"):
            raise InputError(f"{value.__name__} is no captioner. Base it on reelcap.Captioner.")
        return value.method_name
    return value.tolist() if hasattr(value, "tolist") else value  # NumPy's numbers and arrays


def place(path: AnyPath | None) -> Location | None:
    return None if path is None else location(path)
