"""Train, score and compare video captioners, and caption new videos with them."""

from reelcap import _packages

_packages.claim()

from components.errors import InputError  # noqa: E402
from reelcap.model import Model, load  # noqa: E402

__all__ = ["InputError", "Model", "load"]
