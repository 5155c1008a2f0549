"""Which sentences a model retrieves from."""

from dataclasses import dataclass
from typing import Literal

from components.locations import Location, location
from components.settings import Settings

USUAL_NEIGHBOURS, MOST_NEIGHBOURS = 4096, 16_384  # memory grows with the square
CorpusFiles = str | tuple[str, ...]
TextForm = Literal["auto", "lines", "prose"]


@dataclass(frozen=True)
class CorpusConfig(Settings):
    files: CorpusFiles = ()  # none: the training captions
    form: TextForm = "auto"  # of its text files
    network: str = "sentence-transformers/all-MiniLM-L6-v2"

    def paths(self) -> list[Location]:
        names = [self.files] if isinstance(self.files, str) else self.files
        return list(map(location, names))
