"""The recipe fields of `retrieval-guided`, and of the corpus that it retrieves from."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import Literal, Self

from components.data.feature_set import Stream
from components.decoding.config import DecodeConfig
from components.extractors.weights import pinned_stream
from components.io.locations import BucketPath, Location, location
from components.models.config import WordConfig
from components.settings.base import Settings, bounded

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


@dataclass(frozen=True)
class RetrievalGuidedConfig(WordConfig):
    width: int = bounded(256, ge=1)  # of the first stage's LSTM
    language_model: str = "openai-community/gpt2"
    frozen_layers: int = bounded(0, ge=0)  # the conditioning enters above them
    adapter_rank: int = bounded(0, ge=0)  # above 0, low-rank corrections train in the layers' place
    limit_tokens: bool = False  # to those that captions and corpus use min_word_count times
    corpus: CorpusConfig = CorpusConfig()
    retrieved: int = bounded(3, ge=1, le=64)  # k
    drawn: int = bounded(2, ge=1)  # q, at most k
    beta: float = bounded(0.6, ge=0)
    draft_share: float = bounded(0.5, ge=0, lt=1)  # of the epochs, before the stages are joined
    corpus_share: float = bounded(1.0, ge=0)  # sentences that GPT-2 reads then, for each caption
    joint_rate_scale: float = bounded(1.0, gt=0)  # of the learning rate, once they are joined
    gpt2_gradient_scale: float = bounded(1.0, gt=0)  # under SGD, this scales its learning rate

    def __post_init__(self) -> None:
        if self.word_vectors:
            raise ValueError(
                "retrieval-guided writes GPT-2's tokens, not words. Leave out model.word_vectors."
            )

    def first_phase(self) -> Self:
        return replace(self, retrieved=1, drawn=1, beta=float(self.beta > 0), joint_rate_scale=1.0)

    def resolved(self) -> Self:
        pinned = pinned_stream(Stream(self.language_model), text=True)
        files = tuple(
            path.address() if isinstance(path, BucketPath) else str(path.absolute())
            for path in self.corpus.paths()
        )
        corpus = replace(self.corpus, files=files)
        return replace(self, language_model=str(pinned.network), corpus=corpus)

    def remarks(self, streams: Collection[str]) -> list[str]:
        held = "the sentences of its corpus" if self.corpus.files else "your training captions"
        remarks = [f"This model retrieves, so its folder holds {held}. Sharing it shares them."]
        if not self.beta:
            remarks.append(
                "model.beta=0 leaves GPT-2 untrained. For the draft alone, add decode.writer=draft."
            )
        return remarks


@dataclass(frozen=True)
class RetrievalDecodeConfig(DecodeConfig):
    writer: Literal["draft", "gpt2", "selector"] = "selector"
    candidates: int = bounded(10, ge=1)  # m
    correlation_power: float = bounded(1.0, ge=0)
    temperature: float = bounded(1.0, gt=0)
    corpus: CorpusFiles = ()  # in place of the one that it was trained with
