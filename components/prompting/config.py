"""The `decode` settings of a pretrained model."""

from dataclasses import dataclass
from typing import Literal

from components.decoding.config import DecodeConfig
from components.settings.base import bounded


@dataclass(frozen=True)
class PromptedDecode(DecodeConfig):
    precision: Literal["auto", "fp32"] = "auto"  # auto: the fastest that keeps the captions
    requests: int = bounded(4, ge=1, le=256)  # that an address is sent at once
    timeout: float = bounded(300.0, gt=0)  # seconds, for one of them
