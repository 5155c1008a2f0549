"""The `vlm` method: a pretrained vision-language model, as it is or tuned by LoRA."""

from components.methods.vlm.config import VlmConfig
from components.methods.vlm.defaults import defaults_for
from components.models.method import Method
from components.prompting.config import PromptedDecode

METHOD = Method(
    f"{__name__}.model:VisionLanguage",
    VlmConfig,
    PromptedDecode,
    defaults_for=defaults_for,
    most_zero_stage=3,
)
