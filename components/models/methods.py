"""The methods, by the name that recipes and model folders use."""

import pkgutil
from typing import TYPE_CHECKING, NamedTuple

from components.decoding.config import DecodeConfig
from components.models import configs

if TYPE_CHECKING:
    from components.models.captioner import Captioner


class Method(NamedTuple):
    model: str  # module:class, in this package
    config: type[configs.ModelConfig]
    decode: type[DecodeConfig] = DecodeConfig

    def captioner(self) -> "type[Captioner]":
        """Imported only now, since PyTorch takes seconds."""
        kind: type[Captioner] = pkgutil.resolve_name(f"{__package__}.{self.model}")
        return kind


METHODS = {
    "bottleneck-fusion": Method(
        "bottleneck_fusion:BottleneckFusion", configs.BottleneckFusionConfig
    ),
    "flagship": Method("flagship:Flagship", configs.FlagshipConfig),
    "multi-attention": Method("multi_attention:MultiAttention", configs.MultiAttentionConfig),
    "retrieval-guided": Method(
        "retrieval_guided:RetrievalGuided",
        configs.RetrievalGuidedConfig,
        configs.RetrievalDecodeConfig,
    ),
    "semantic-guidance": Method(
        "semantic_guidance:SemanticGuidance", configs.SemanticGuidanceConfig
    ),
    "stacked-lstm": Method("stacked_lstm:StackedLSTM", configs.StackedLSTMConfig),
}
