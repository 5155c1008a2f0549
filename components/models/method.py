"""A method: a kind of captioner, with the recipe fields that it takes."""

import pkgutil
from typing import NamedTuple

from components.base.lazy import lazy_imports
from components.decoding.config import DecodeConfig
from components.models.assets import AssetMaker
from components.models.config import ModelConfig

with lazy_imports():
    from components.models.captioner import Captioner


class Method(NamedTuple):
    model: "str | type[Captioner]"  # a shipped one is named, so that PyTorch needn't be imported
    config: type[ModelConfig]
    decode: type[DecodeConfig] = DecodeConfig
    assets: AssetMaker | None = None
    revision: str | None = None  # a hash of a user's code, so that a change to it is noticed

    def captioner(self) -> "type[Captioner]":
        return pkgutil.resolve_name(self.model) if isinstance(self.model, str) else self.model
