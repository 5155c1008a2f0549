"""numba kernels that are compiled once, and cached on disk."""

from collections.abc import Callable
from typing import Any, cast

from numba import njit


def cached_kernel[Function: Callable[..., Any]](**options: Any) -> Callable[[Function], Function]:
    """The cache watches only the kernel's own file: touch that after changing what it calls."""
    return cast(Callable[[Function], Function], njit(cache=True, error_model="numpy", **options))


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Compiles a part of a kernel into each kernel that calls it."""
    return cast(Function, njit(error_model="numpy", forceinline=True)(function))
