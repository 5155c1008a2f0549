"""The captioners, by the name that recipes and model folders use."""

from components.models.captioner import Captioner
from components.models.multi_attention import MultiAttention

METHODS: dict[str, type[Captioner]] = {"multi-attention": MultiAttention}
