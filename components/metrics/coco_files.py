"""Where the installed pycocoevalcap keeps its data."""

import importlib.metadata
from pathlib import Path


def coco_file(name: str) -> Path:
    distribution = importlib.metadata.distribution("pycocoevalcap")
    return Path(str(distribution.locate_file(f"pycocoevalcap/{name}")))
