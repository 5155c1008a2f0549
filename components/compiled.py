"""numba kernels that are compiled once, and load quickly after that."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from numba import njit
from numba.core.caching import FunctionCache
from numba.core.runtime.nrt import rtsys

Function = TypeVar("Function", bound=Callable[..., Any])


def cached_kernel(**options: Any) -> Callable[[Function], Function]:
    """The cache watches only the kernel's own file: touch that after changing what it calls."""

    def decorate(function: Function) -> Function:
        kernel: Any = njit(error_model="numpy", **options)(function)
        kernel._cache = _QuickCache(function)  # type: ignore[no-untyped-call]
        return cast(Function, kernel)

    return decorate


class _QuickCache(FunctionCache):
    """numba's own first imports its whole compiler and SciPy, which takes half a second."""

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)  # type: ignore[no-untyped-call]
