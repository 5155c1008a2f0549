"""The `stacked-lstm` method."""

from components.methods.stacked_lstm.config import StackedLSTMConfig
from components.models.method import Method

METHOD = Method(f"{__name__}.model:StackedLSTM", StackedLSTMConfig)
