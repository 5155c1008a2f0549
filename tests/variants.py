"""Every method and variant, at a size that trains in a moment."""

import dataclasses
from dataclasses import replace

from components.data.clips import Clip
from components.data.feature_set import Stream
from components.extractors.weights import pinned_stream
from components.methods import shipped_recipes
from components.methods.registry import find_method
from components.methods.retrieval_guided.config import CorpusConfig
from components.methods.retrieval_guided.corpus import Corpus, _encoder
from components.methods.retrieval_guided.corpus_index import build_index
from components.methods.retrieval_guided.corpus_reading import read_corpus
from components.models.building import build_captioner
from reelcap.testing import CLIPS
from tests import networks

_BLOCKS = {"width": 16, "heads": 2, "block_dropout": 0.0}
TINY = {
    "flagship": {
        "width": 24,
        "neighbours": 64,
        "feature_dropout": 0.0,
        "step_dropout": 0.0,
        "guidance_dropout": 0.0,
    },
    "multi-attention": {"encoder_width": 16, "attention_width": 8},
    "stacked-lstm": {"width": 24},
    "semantic-guidance": _BLOCKS
    | {"width": 24, "encoder_layers": 2, "metric_width": 12, "init_range": 0.25},
    "bottleneck-fusion": _BLOCKS | {"encoder_layers": 3, "fusion_layer": 2},
    "retrieval-guided": {"width": 24, "draft_share": 0.0},
}
VARIANTS = {
    "flagship/small": {"tie_words": True},
    "flagship/unguided": {"guidance": False},
    "multi-attention/base": {"variant": "base"},
    "multi-attention/base-batch-norm": {"variant": "base-batch-norm"},
    "multi-attention/stacked": {"variant": "stacked"},
    "multi-attention/paper": {},
    "multi-attention/small": {"tie_words": True, "residual": True},
    "stacked-lstm/paper": {},
    "stacked-lstm/three-layers": {"layers": 3},
    "stacked-lstm/single-loss": {"cross_entropy_share": 1.0},
    "stacked-lstm/video-gap": {"squared_error": "video"},
    "stacked-lstm/small": {"tie_words": True, "residual": True},
    "semantic-guidance/paper": {},
    "semantic-guidance/lstm": {"encoder": "lstm"},
    "semantic-guidance/no-metric": {"metric_weight": 0.0},
    "semantic-guidance/lstm-no-metric": {"encoder": "lstm", "metric_weight": 0.0},
    "semantic-guidance/small": {
        "tie_words": True,
        "residual": True,
        "init_range": 0.0,
        "activation": "gelu",
    },
    "bottleneck-fusion/paper": {},
    "bottleneck-fusion/cross-none": {"bottlenecks": 0},
    "bottleneck-fusion/self": {"late_attention": "self"},
    "bottleneck-fusion/self-none": {"late_attention": "self", "bottlenecks": 0},
    "bottleneck-fusion/plain": {"encoder_layers": 0},
    "bottleneck-fusion/early": {"fusion_layer": 1, "bottlenecks": 4},
    "bottleneck-fusion/small": {"tie_words": True, "fusion_layer": 3},
    "retrieval-guided/paper": {},
    "retrieval-guided/one-sentence": {"retrieved": 1, "frozen_layers": 1},
    "retrieval-guided/small": {
        "tie_words": True,
        "frozen_layers": 1,
        "adapter_rank": 4,
        "limit_tokens": True,
        "draft_share": 0.5,
    },
}


APART = ("vlm", "neighbours")  # one takes visual tokens only, and the other has no weights
# Any other method that has no entry above is tested with its defaults.
VARIANTS |= {f"{method}/default": {} for method in shipped_recipes().keys() - {*TINY, *APART}}


def with_corpus(clips):
    """Of its own captions."""
    table = [
        Clip(id_, None, "train", own) for id_, own in zip(clips.ids, clips.references, strict=True)
    ]
    sentences = read_corpus(CorpusConfig(), table)
    network = pinned_stream(Stream(networks.sentence_encoder()))
    index = build_index(_encoder(network).embed(sentences.texts))
    return replace(clips, assets=Corpus(*sentences, network, index))


def make_variant(name, clips=CLIPS, initial=None, conditioned=True, **changes):
    method = name.partition("/")[0]
    known = {field.name for field in dataclasses.fields(find_method(method).config)}
    common = {
        key: value for key, value in {"word_width": 10, "dropout": 0.0}.items() if key in known
    }
    changes = {key: value for key, value in changes.items() if key != "dropout" or key in known}
    fields = common | TINY.get(method, {}) | VARIANTS[name] | changes
    if method == "retrieval-guided":
        clips, fields = with_corpus(clips), fields | {"language_model": networks.gpt2()}
    model = build_captioner(
        find_method(method).captioner(), find_method(method).config(**fields), clips, 0, initial
    )
    if method == "retrieval-guided" and conditioned and not initial:
        # These start at zero, which would hide any fault in how GPT-2 is conditioned.
        for name in ("from_hidden", "from_draft", "from_sentence"):
            getattr(model.second_stage, name).reset_parameters()
    return model


def tiny_settings(method):
    """Returns the overrides that make a shipped recipe tiny."""
    fields = dict(TINY[method])
    if method == "retrieval-guided":
        fields |= {"language_model": networks.gpt2(), "frozen_layers": 1, "draft_share": 0.5}
        fields["corpus.network"] = networks.sentence_encoder()
    tiny = [f"model.{name}={value}" for name, value in fields.items()]
    return [*tiny, "train.epochs=2", "train.engine=torch", "decode.max_words=6"]
