"""Typed settings are plain dataclasses, so the science imports with PyTorch and NumPy alone."""

import dataclasses
from typing import ClassVar, TypeVar

T = TypeVar("T")


@dataclasses.dataclass(frozen=True)
class Settings:
    """Base of every config. `components.settings.validation` checks values that come from files."""

    __pydantic_config__: ClassVar = {"extra": "forbid", "allow_inf_nan": False}


def bounded(default: T, **bounds: float) -> T:
    """Returns a field with `gt`, `ge`, `lt` or `le` limits."""
    return dataclasses.field(default=default, metadata=bounds)
