"""Typed settings are plain dataclasses, so the science imports with PyTorch and NumPy alone."""

import dataclasses
from typing import ClassVar


@dataclasses.dataclass(frozen=True)
class Settings:
    """Base of every config. `components.settings.validation` checks values that come from files."""

    __pydantic_config__: ClassVar = {"extra": "forbid", "allow_inf_nan": False}


def bounded[T](default: T, **bounds: float) -> T:
    """Returns a field with `gt`, `ge`, `lt` or `le` limits."""
    return dataclasses.field(default=default, metadata=bounds)
