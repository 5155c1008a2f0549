"""Each method's recipe fields. Apart from the models, so that checking them needs no PyTorch."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, Self

from components.decoding.config import DecodeConfig
from components.extractors.feature_set import Stream, role_of
from components.extractors.weights import pinned_stream
from components.locations import BucketPath
from components.progress import note_once
from components.retrieval.config import MOST_NEIGHBOURS, USUAL_NEIGHBOURS, CorpusConfig, CorpusFiles
from components.settings import Settings, bounded
from components.text.word_vectors import word_vector_width


@dataclass(frozen=True)
class ModelConfig(Settings):
    min_word_count: int = bounded(1, ge=1)
    label_smoothing: float = bounded(0.0, ge=0, lt=1)
    # The most training clips that it keeps, to vote in consensus decoding. None: if that is on.
    neighbours: int | None = field(default=None, metadata={"ge": 0, "le": MOST_NEIGHBOURS})

    def resolved(self) -> Self:
        """With the files that it names checked, and named so that any worker finds them."""
        return self

    def remarks(self, streams: Collection[str]) -> list[str]:
        """Which of its fields mean nothing, given the others and these streams."""
        return []


@dataclass(frozen=True)
class WordConfig(ModelConfig):
    word_width: int = bounded(256, ge=1)
    tie_words: bool = False  # the output layer's rows are the word vectors, of the decoder's width
    word_vectors: str | None = None  # a GloVe or word2vec file that they start from
    dropout: float = bounded(0.5, ge=0, lt=1)

    def resolved(self) -> Self:
        if not self.word_vectors:
            return self
        path = Path(self.word_vectors).expanduser().absolute()
        width = word_vector_width(path)
        if self.tie_words or width != self.word_width:
            note_once(
                f"To fit {path.name}, model.word_width is {width} and model.tie_words is false."
            )
        return replace(self, word_vectors=str(path), word_width=width, tie_words=False)

    def word_width_at(self, decoder_width: int) -> int:
        return decoder_width if self.tie_words else self.word_width


@dataclass(frozen=True)
class FlagshipConfig(WordConfig):
    neighbours: int = bounded(USUAL_NEIGHBOURS, ge=0, le=MOST_NEIGHBOURS)
    width: int = bounded(256, ge=1)
    feature_dropout: float = bounded(0.5, ge=0, lt=1)
    step_dropout: float = bounded(0.5, ge=0, lt=1)  # of whole frames, before their mean
    guidance: bool = True
    guidance_dropout: float = bounded(0.2, ge=0, lt=1)

    def __post_init__(self) -> None:
        if self.guidance and self.neighbours == 0:
            raise ValueError("guidance comes from model.neighbours. Set model.guidance=false too.")


@dataclass(frozen=True)
class MultiAttentionConfig(WordConfig):
    variant: Literal["base", "base-batch-norm", "stacked", "multi-layer"] = "multi-layer"
    encoder_width: int = bounded(1024, ge=1)  # each way; the decoder is twice as wide
    attention_width: int = bounded(1024, ge=1)
    residual: bool = False  # between the decoder's layers; not in the paper


@dataclass(frozen=True)
class StackedLSTMConfig(WordConfig):
    word_width: int = bounded(100, ge=1)
    width: int = bounded(512, ge=1)
    layers: int = bounded(2, ge=1)
    cross_entropy_share: float = bounded(0.1, ge=0, le=1)  # λ; the rest is the squared error's
    squared_error: Literal["words", "video"] = "words"
    residual: bool = False  # from the frames to the encoder's output; not in the paper

    def remarks(self, streams: Collection[str]) -> list[str]:
        if self.squared_error == "video" and self.cross_entropy_share == 1:
            return ["model.squared_error has no effect with model.cross_entropy_share=1."]
        return []

    def __post_init__(self) -> None:
        if self.squared_error == "video" and self.cross_entropy_share == 0:
            raise ValueError(
                "model.squared_error=video alone teaches no words. "
                "Set model.cross_entropy_share above 0."
            )


@dataclass(frozen=True)
class BottleneckFusionConfig(WordConfig):
    word_width: int = bounded(512, ge=1)
    dropout: float = bounded(0.1, ge=0, lt=1)  # on features, words and the decoder's output
    block_dropout: float = bounded(0.1, ge=0, lt=1)
    width: int = bounded(512, ge=1)
    heads: int = bounded(8, ge=1)
    encoder_layers: int = bounded(4, ge=1)
    decoder_layers: int = bounded(2, ge=1)
    fusion_layer: int = bounded(3, ge=1)  # the first late layer, counted from 1
    bottlenecks: int = bounded(2, ge=0)  # B
    late_attention: Literal["cross", "self"] = "cross"

    def __post_init__(self) -> None:
        _require_whole_heads(self.width, self.heads)
        if self.fusion_layer > self.encoder_layers:
            raise ValueError(
                f"model.fusion_layer is {self.fusion_layer}, but the encoder has "
                f"{self.encoder_layers} layers. Lower it, or raise model.encoder_layers."
            )

    def remarks(self, streams: Collection[str]) -> list[str]:
        if len(roles := {role_of(name) for name in streams}) > 1:
            return []
        return [
            f"There is only the {roles.pop()} stream, so nothing is fused: model.bottlenecks, "
            "model.fusion_layer and model.late_attention have no effect."
        ]


@dataclass(frozen=True)
class SemanticGuidanceConfig(WordConfig):
    word_width: int = bounded(300, ge=1)
    block_dropout: float = bounded(0.1, ge=0, lt=1)
    width: int = bounded(1024, ge=1)
    encoder: Literal["transformer", "lstm"] = "transformer"
    heads: int = bounded(16, ge=1)
    encoder_layers: int = bounded(12, ge=1)  # of the Transformer; the LSTM has one
    decoder_layers: int = bounded(2, ge=1)
    residual: bool = False  # between the decoder's layers; not in the paper
    cross_entropy_weight: float = bounded(1.1, gt=0)
    metric_weight: float = bounded(1.0, ge=0)  # 0 is off
    metric_width: int = bounded(1024, ge=1)
    metric_references: int = bounded(4, ge=1)  # n
    init_range: float = bounded(0.08, ge=0)  # 0 keeps PyTorch's initial weights

    def __post_init__(self) -> None:
        if self.encoder == "transformer":
            _require_whole_heads(self.width, self.heads)


@dataclass(frozen=True)
class RetrievalGuidedConfig(WordConfig):
    width: int = bounded(256, ge=1)  # of the first stage's LSTM
    language_model: str = "openai-community/gpt2"
    frozen_layers: int = bounded(0, ge=0)  # the conditioning enters above them
    adapter_rank: int = bounded(0, ge=0)  # above 0, low-rank corrections train in the layers' place
    limit_tokens: bool = False  # to those that the captions and the corpus use
    corpus: CorpusConfig = CorpusConfig()
    retrieved: int = bounded(3, ge=1, le=64)  # k
    drawn: int = bounded(2, ge=1)  # q, at most k
    beta: float = bounded(0.6, ge=0)
    draft_share: float = bounded(0.5, ge=0, lt=1)  # of the epochs, before the stages are joined
    corpus_share: float = bounded(1.0, ge=0)  # sentences that GPT-2 reads then, for each caption
    joint_rate_scale: float = bounded(1.0, gt=0)  # of the learning rate, once they are joined

    def __post_init__(self) -> None:
        if self.word_vectors or self.min_word_count > 1:
            raise ValueError(
                "retrieval-guided writes GPT-2's tokens, not words. "
                "Leave out model.word_vectors and model.min_word_count."
            )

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


def _require_whole_heads(width: int, heads: int) -> None:
    if width % heads:
        raise ValueError(
            f"model.width is {width}, which {heads} heads can't share evenly. "
            "Set model.heads to a number that divides it."
        )
