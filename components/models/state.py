"""A decoding state for models that need nothing but tensors."""

from types import SimpleNamespace

from torch import Tensor


class State(SimpleNamespace):
    """Holds named tensors, as in `State(hidden=h, clip=c)`. Each has one row for each caption."""

    def select(self, rows: Tensor) -> "State":
        """Returns the state of these rows, which may repeat."""
        return State(**{name: tensor[rows] for name, tensor in vars(self).items()})
