"""The `multi-attention` method."""

from components.methods.multi_attention.config import MultiAttentionConfig
from components.models.method import Method

METHOD = Method(f"{__name__}.model:MultiAttention", MultiAttentionConfig)
