"""A method: a kind of captioner, with the recipe fields that it takes."""

import pkgutil
from collections.abc import Callable, Sequence
from typing import NamedTuple

from components.base.lazy import lazy_imports
from components.data.clips import Clip
from components.decoding.config import DecodeConfig
from components.models.assets import AssetMaker
from components.models.config import ModelConfig
from components.settings.trees import Tree

with lazy_imports():
    from components.models.captioner import Captioner


class Method(NamedTuple):
    model: "str | type[Captioner]"  # a shipped one is named, so that PyTorch needn't be imported
    config: type[ModelConfig]
    decode: type[DecodeConfig] = DecodeConfig
    assets: AssetMaker | None = None
    revision: str | None = None  # a hash of a user's code, so that a change to it is noticed
    # Settings that suit these training clips. The recipe's and the user's own come before them.
    defaults_for: Callable[[Sequence[Clip]], Tree] | None = None
    most_zero_stage: int = 2  # past it, all workers must run each layer equally often

    def captioner(self) -> "type[Captioner]":
        return pkgutil.resolve_name(self.model) if isinstance(self.model, str) else self.model
