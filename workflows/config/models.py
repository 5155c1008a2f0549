"""From MODEL, as a user names it, to a model folder."""

import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from components.base.errors import InputError
from components.base.lazy import lazy_imports
from components.io.locations import Location, location
from infra.home import is_model_reference, scratch

with lazy_imports():
    from infra.tracking.runs import download_model


@contextmanager
def model_folder(reference: str | Location) -> Iterator[Location]:
    if location(reference).is_dir():
        yield location(reference).absolute()
    elif isinstance(reference, str) and is_model_reference(reference):
        with tempfile.TemporaryDirectory(prefix=".model-", dir=scratch()) as folder:
            yield download_model(reference, Path(folder))
    else:
        raise InputError(
            f"{reference} is not a model. Name a model folder, an MLflow run id or a models:/ URI. "
            "To caption with no training, name vlm."
        )
