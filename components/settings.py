"""Typed settings are plain dataclasses, so the science imports with PyTorch and NumPy alone."""

import dataclasses
import hashlib
import json
from typing import Any, ClassVar, TypeVar

T = TypeVar("T")


@dataclasses.dataclass(frozen=True)
class Settings:
    """Base of every config. `components.validation` checks values that come from files."""

    __pydantic_config__: ClassVar = {"extra": "forbid", "allow_inf_nan": False}


def bounded(default: T, **bounds: float) -> T:
    """A field with `gt`, `ge`, `lt` or `le` limits."""
    return dataclasses.field(default=default, metadata=bounds)


def digest(value: Any) -> str:
    """A short, stable hash of JSON-like data or settings."""
    text = json.dumps(value, sort_keys=True, default=dataclasses.asdict)
    return hashlib.sha256(text.encode()).hexdigest()[:16]
