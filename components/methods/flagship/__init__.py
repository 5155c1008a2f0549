"""The `flagship` method."""

from components.methods.flagship.config import FlagshipConfig
from components.models.method import Method

METHOD = Method(f"{__name__}.model:Flagship", FlagshipConfig)
