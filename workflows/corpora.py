"""The corpora that a recipe retrieves from."""

from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from components.datasets.table import Clip
from components.locations import Location
from components.models.configs import RetrievalDecodeConfig, RetrievalGuidedConfig
from components.recipe import Recipe
from components.retrieval.config import CorpusConfig


class Corpora(NamedTuple):
    """Their folders, whose names are digests of what they hold."""

    training: Location | None = None
    captioning: Location | None = None  # where that is another

    @classmethod
    def of(cls, recipe: Recipe, clips: Sequence[Clip]) -> "Corpora":
        return cls(training_corpus(recipe, clips), captioning_corpus(recipe, clips))

    def described(self) -> dict[str, str]:
        return {"corpus": self.training.name} if self.training else {}


def training_corpus(recipe: Recipe, clips: Sequence[Clip]) -> Location | None:
    if not isinstance(recipe.model, RetrievalGuidedConfig):
        return None
    return _folder_of(recipe.model.corpus, clips)


def captioning_corpus(recipe: Recipe, clips: Sequence[Clip]) -> Location | None:
    if not isinstance(recipe.decode, RetrievalDecodeConfig) or not recipe.decode.corpus:
        return None
    assert isinstance(recipe.model, RetrievalGuidedConfig)
    return _folder_of(replace(recipe.model.corpus, files=recipe.decode.corpus), clips)


def _folder_of(config: CorpusConfig, clips: Sequence[Clip]) -> Location:
    from workflows.corpus_cache import ensure_corpus  # which needs PyTorch

    return ensure_corpus(config, clips)
