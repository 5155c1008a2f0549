"""The `neighbours` method."""

from components.methods.neighbours.config import NeighboursConfig
from components.models.method import Method

METHOD = Method(f"{__name__}.model:BorrowedCaption", NeighboursConfig)
