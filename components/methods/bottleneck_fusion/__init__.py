"""The `bottleneck-fusion` method."""

from components.methods.bottleneck_fusion.config import BottleneckFusionConfig
from components.models.method import Method

METHOD = Method(f"{__name__}.model:BottleneckFusion", BottleneckFusionConfig)
