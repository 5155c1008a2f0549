"""The `semantic-guidance` method."""

from components.methods.semantic_guidance.config import SemanticGuidanceConfig
from components.models.method import Method

METHOD = Method(f"{__name__}.model:SemanticGuidance", SemanticGuidanceConfig)
