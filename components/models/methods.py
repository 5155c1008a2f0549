"""The captioners, by the name that recipes and model folders use."""

from components.models.bottleneck_fusion import BottleneckFusion
from components.models.captioner import Captioner
from components.models.flagship import Flagship
from components.models.multi_attention import MultiAttention
from components.models.retrieval_guided import RetrievalGuided
from components.models.semantic_guidance import SemanticGuidance
from components.models.stacked_lstm import StackedLSTM

METHODS: dict[str, type[Captioner]] = {
    "bottleneck-fusion": BottleneckFusion,
    "flagship": Flagship,
    "multi-attention": MultiAttention,
    "retrieval-guided": RetrievalGuided,
    "semantic-guidance": SemanticGuidance,
    "stacked-lstm": StackedLSTM,
}
