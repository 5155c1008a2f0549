"""A user's own captioner: importing it, and finding the source files that it consists of."""

import functools
import importlib
import inspect
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import Any

from components.base.digest import digest
from components.base.errors import InputError
from components.decoding.config import DecodeConfig
from components.models.captioner import Captioner
from components.models.config import ModelConfig
from components.models.method import Method

_OWN_PACKAGES = ("reelcap", "workflows", "tuning", "infra", "components")


def defined_class(name: str) -> type[Captioner] | None:
    """Returns the captioner of that name if this process has it. Nothing is imported."""
    module, _, class_name = name.partition(":")
    # Not by `getattr`, with which some packages import their parts.
    found = vars(sys.modules[module]).get(class_name) if module in sys.modules else None
    if isinstance(found, type) and issubclass(found, Captioner):
        return found
    # A script's class, or one that a worker was sent, is in no module of that name.
    named = [kind for kind in _subclasses(Captioner) if kind.method_name == name]
    return named[-1] if named else None


def is_complete_method(name: str) -> bool:
    """Returns whether this process has a captioner of that name that is more than a base class."""
    return bool((kind := defined_class(name)) and not kind.__abstractmethods__)


def import_from_user(module: str, beside: Sequence[Path]) -> None:
    """Looks for it in these folders, then in the current one, and then among what is installed."""
    folders = [str(folder.absolute()) for folder in (*beside, Path.cwd())]
    sys.path[:0] = folders
    importlib.invalidate_caches()
    try:
        importlib.import_module(module)
    except ModuleNotFoundError as error:
        if not f"{module}.".startswith(f"{error.name}."):
            raise
        raise InputError(
            f"There is no module {module}. Put it in the current folder, or install its package."
        ) from None
    finally:
        for folder in folders:
            sys.path.remove(folder)


def method_of(kind: object, name: str) -> Method:
    if not (isinstance(kind, type) and issubclass(kind, Captioner)):
        raise InputError(f"{name} is no captioner. Base its class on reelcap.Captioner.")
    if lacking := sorted(kind.__abstractmethods__):
        raise InputError(f"{name} has no {' or '.join(lacking)}. Add it to the class.")
    for config, base in ((kind.Config, ModelConfig), (kind.Decode, DecodeConfig)):
        if not issubclass(config, base) or "__dataclass_fields__" not in vars(config):
            raise InputError(
                f"{name}: base {config.__name__} on reelcap.{base.__name__}, "
                "and put @dataclass(frozen=True) above it."
            )
    return Method(kind, kind.Config, kind.Decode, None, _revision(kind))


def local_modules(kind: type[Captioner]) -> dict[str, ModuleType]:
    """Returns the imported modules that lie with the class's own, and that no package installed.

    Other machines lack these. Each is under its file's path from the folder that it is found in.
    """
    if not (file := getattr(sys.modules.get(kind.__module__), "__file__", None)):
        return {}
    path = Path(file).absolute()
    root = path.parents[kind.__module__.count(".") + (path.name == "__init__.py")]
    if {"site-packages", "dist-packages"} & set(root.parts):
        return {}
    found = {}
    for name, module in list(sys.modules.items()):
        stem = name.replace(".", "/")
        if name.partition(".")[0] not in _OWN_PACKAGES and isinstance(module, ModuleType):
            for relative in (f"{stem}.py", f"{stem}/__init__.py"):
                if vars(module).get("__file__") == f"{root}/{relative}":
                    found[relative] = module
    return found


def _subclasses(kind: type) -> Iterator[type[Captioner]]:
    subclasses: Any = kind.__subclasses__()
    for subclass in subclasses:
        yield subclass
        yield from _subclasses(subclass)


@functools.cache
def _revision(kind: type[Captioner]) -> str:
    """Hashes the modules that its classes are in. A notebook's cells have only their methods."""
    sources: list[str] = []
    for base in kind.__mro__[: kind.__mro__.index(Captioner)]:
        if base.__module__.partition(".")[0] not in _OWN_PACKAGES:
            module = sys.modules.get(base.__module__)
            is_file = base.__module__ != "__main__" and getattr(module, "__file__", None)
            parts: Any = [module] if is_file else filter(inspect.isfunction, vars(base).values())
            with suppress(OSError):
                sources += map(inspect.getsource, parts)
    return digest(sources)
