"""Short, stable hashes of data."""

import dataclasses
import hashlib
import json
from typing import Any


def digest(value: Any) -> str:
    """Returns a short, stable hash of JSON-like data or settings."""
    text = json.dumps(value, sort_keys=True, default=dataclasses.asdict)
    return hashlib.sha256(text.encode()).hexdigest()[:16]
