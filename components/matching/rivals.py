"""The rivals: everyday descriptions, which show how much a clip is like any text at all."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from components.data.feature_set import Stream

RIVALS = Path(__file__).with_name("rivals.txt").read_text(encoding="utf-8").splitlines()

_SHIPPED_FOR = "google/siglip-base-patch16-224", "7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed"


def shipped_vectors(stream: Stream) -> Tensor | None:
    """Returns `TextEncoder`'s vectors of them for the default network, which saves a first run
    half a minute. Save them again, in float16, if the list changes.
    """
    if (stream.network, stream.revision) != _SHIPPED_FOR:
        return None
    return torch.from_numpy(np.load(Path(__file__).with_name("rivals.npy"))).float()
