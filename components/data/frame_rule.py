"""The frame-picking rule of a feature set."""

from dataclasses import asdict, dataclass
from typing import Literal

from components.settings.base import Settings, bounded

# Raise this when any file could give other pictures: it is in every store key.
DECODER_VERSION = 1
MOST_FRAMES = 1024


@dataclass(frozen=True)
class FrameRule(Settings):
    method: Literal["ms-ssim", "uniform"] = "ms-ssim"
    count: int = bounded(8, ge=1, le=MOST_FRAMES)  # exact for uniform, else the most
    least: int = bounded(3, ge=1)
    k: float = 0.5  # the threshold is mean + k·std of the scores against the first frame
    scores_per_second: float = bounded(30.0, gt=0)

    def identity(self) -> dict[str, object]:
        """Returns all that shapes the pictures, and nothing that doesn't."""
        rule = {"method": self.method, "count": self.count}
        return (rule if self.method == "uniform" else asdict(self)) | {"decoder": DECODER_VERSION}

    def describe(self) -> str:
        return f"{self.count} uniform" if self.method == "uniform" else f"≤{self.count} ms-ssim"
