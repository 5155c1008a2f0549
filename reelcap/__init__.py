"""Train, score and compare video captioners, and caption new videos with them."""

from typing import TYPE_CHECKING

from reelcap import _packages

_packages.claim()

from components.errors import InputError  # noqa: E402
from reelcap.model import Model, load  # noqa: E402

if TYPE_CHECKING:
    from components.metrics.scorer import Scorer

__all__ = ["InputError", "Model", "Scorer", "load"]


def __getattr__(name: str) -> object:
    """`Scorer` is imported on first use, so that the command line starts without NumPy."""
    if name != "Scorer":
        raise AttributeError(f"module 'reelcap' has no attribute {name!r}")
    from components.metrics.scorer import Scorer

    return Scorer
