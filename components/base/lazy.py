"""The one way in which reelcap puts off a slow import, so that commands start quickly.

    with lazy_imports():
        import torch
        from infra.tracking.runs import tracked_run

Each name is then a stand-in, which imports the real thing when it is called or one of its
attributes is read. A stand-in can't be a base class, follow `except` or be given to `isinstance`:
reach such a class through its module. In an annotation, put it in quotes.
"""

import builtins
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from types import SimpleNamespace
from typing import Any

_real_import = builtins.__import__
_swapping = threading.Lock()


class _StandIn:
    def __init__(self, module: str, name: str | None = None) -> None:
        self.__path = module, name

    def __real(self) -> Any:
        module, name = self.__path
        found = _real_import(module, fromlist=[name] if name else ())
        return getattr(found, name) if name else found

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__") and name != "__version__":  # `typing` and `copy` probe for these
            raise AttributeError(name)
        return getattr(self.__real(), name)

    def __call__(self, /, *arguments: Any, **options: Any) -> Any:
        return self.__real()(*arguments, **options)

    def __reduce__(self) -> tuple[Any, ...]:
        return _StandIn, self.__path


@contextmanager
def lazy_imports() -> Iterator[None]:
    """Binds each name that the block imports to a stand-in."""
    importer = sys._getframe(2).f_globals  # past this generator and `contextlib`

    def put_off(
        module: str,
        globals: Any = None,
        locals: Any = None,
        fromlist: Sequence[str] | None = (),
        level: int = 0,
    ) -> Any:
        if globals is not importer:  # another thread's import
            return before(module, globals, locals, fromlist, level)
        if not fromlist:
            return _StandIn(module)
        return SimpleNamespace(**{name: _StandIn(module, name) for name in fromlist})

    with _swapping:
        before, builtins.__import__ = builtins.__import__, put_off  # type: ignore[assignment]
        try:
            yield
        finally:
            builtins.__import__ = before
