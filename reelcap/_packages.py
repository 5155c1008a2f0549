"""Our inner packages have common names, and a user's folder may hold one of the same name."""

import importlib.machinery
import importlib.util
import sys
from pathlib import Path

_INNER = ("components", "infra", "tuning", "workflows")


def claim() -> None:
    """Imports them from beside this package, whatever comes first on the import path."""
    root = str(Path(__file__).parents[1])
    for name in _INNER:
        spec = importlib.machinery.PathFinder.find_spec(name, [root])
        assert spec and spec.loader and spec.origin, f"reelcap was installed without {name}"
        if name not in sys.modules:
            sys.modules[name] = importlib.util.module_from_spec(spec)
            spec.loader.exec_module(sys.modules[name])
        elif not Path(getattr(sys.modules[name], "__file__", None) or "/").samefile(spec.origin):
            raise ImportError(
                f"reelcap has a package named {name}, and {sys.modules[name]} is already imported. "
                "Rename that package, or run the `reelcap` command in a process of its own."
            )
