"""Finding a method by the name that recipes and model folders use.

The name is a shipped method's, an entry point's, or `module:Class` for a user's own. Importing
runs code, so that is done only for names that the user has given, and never for a model folder's.
"""

import os
import pkgutil
import re
import sys
from collections.abc import Sequence
from pathlib import Path

from components.base.errors import InputError, suggest
from components.base.lazy import lazy_imports
from components.methods import shipped_recipes
from components.models.method import Method

with lazy_imports():
    from importlib.metadata import entry_points

    from components.methods import user_code


ENTRY_POINTS = "reelcap.methods"
TRUST_VARIABLE = "REELCAP_TRUST"  # names of modules that a model folder may import, with commas
_USER_METHOD = re.compile(r"\w+(\.\w+)*:\w+")


def is_outside_method(name: str) -> bool:
    """Returns whether the name is an entry point's, or has the form `module:Class`."""
    return bool(_USER_METHOD.fullmatch(name)) or name in entry_points(group=ENTRY_POINTS).names


def allow_method(name: object, beside: Sequence[Path] = ()) -> None:
    """Imports the module of a method that the user has named. It may also be in these folders."""
    if isinstance(name, str) and _USER_METHOD.fullmatch(name) and not user_code.defined_class(name):
        user_code.import_from_user(name.partition(":")[0], beside)


def find_method(name: str, source: str = "the recipe") -> Method:
    if name in shipped_recipes():
        method: Method = pkgutil.resolve_name(f"{__package__}.{name.replace('-', '_')}:METHOD")
        return method
    installed = entry_points(group=ENTRY_POINTS)
    if name in installed.names:
        return user_code.method_of(installed[name].load(), name)
    if not _USER_METHOD.fullmatch(name):
        known = [*shipped_recipes(), *installed.names]
        raise InputError(f"{source}: method is {name!r}. {suggest(name, known)}")
    module, _, class_name = name.partition(":")
    if module in _trusted_modules():
        allow_method(name)
    if found := user_code.defined_class(name):
        return user_code.method_of(found, name)
    if module in sys.modules:
        raise InputError(
            f"{source}: {module} has no class {class_name} that is based on reelcap.Captioner. "
            "Correct the method's name."
        )
    raise InputError(
        f"{source}: the method {name} is not part of reelcap, and importing it would run its "
        f"code. If you trust {module}, set {TRUST_VARIABLE}={module}, or import it first."
    )


def trusted_methods() -> list[str]:
    """Imports the modules that the user trusts, and returns the names of their methods."""
    for module in _trusted_modules():
        user_code.import_from_user(module, ())
    names = (
        f"{module}:{name}" for module in _trusted_modules() for name in vars(sys.modules[module])
    )
    return [name for name in names if user_code.is_complete_method(name)]


def _trusted_modules() -> list[str]:
    return os.environ.get(TRUST_VARIABLE, "").replace(",", " ").split()
