"""Assets: what a method needs beside the clips' features, such as sentences to retrieve from.

They are made once, before any training starts, in a folder that all workers and trials share.
"""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from typing import Any, Protocol

from components.data.clips import Clip
from components.io.locations import Location


class Assets(Protocol):
    @property
    def sentences(self) -> Sequence[str]:
        """The text that they hold."""

    def wording(self) -> Sequence[str]:
        """Returns text whose words the model's tokenizer should know, beside the captions'."""


class Workshop(Protocol):
    """What reelcap lends a method for making its assets."""

    def folder(self, kind: str, key: str) -> Location:
        """Returns a place in the home, which is the same whenever the key is."""

    def run[T](
        self,
        make_stage: Callable[[], Callable[[list[T]], list[T]]],
        items: Sequence[T],
        on_ray: bool,
    ) -> Iterator[T]:
        """Yields each item once it has passed the stage, in any order."""


class AssetMaker(ABC):
    """Each of its two makers gets all of the dataset's clips, and returns a folder."""

    name: str  # under which MLflow records the folder's key
    fields: tuple[str, ...]  # the recipe's dotted keys that decide the assets

    @abstractmethod
    def for_training(self, config: Any, clips: Sequence[Clip], workshop: Workshop) -> Location: ...

    @abstractmethod
    def for_captioning(
        self, config: Any, decode: Any, clips: Sequence[Clip], workshop: Workshop
    ) -> Location | None:
        """Returns None where the model captions with the assets that it was trained with."""

    @abstractmethod
    def load(self, folder: Location) -> Assets: ...
