"""What `mlflow.pyfunc.load_model` loads. Stored runs name this module."""

from typing import Any

import numpy as np

from reelcap.model import load


class _Predictor:
    def __init__(self, folder: str) -> None:
        self._model = load(folder)

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> list[str | None]:
        """model_input: video paths, or a table with one column of them or a `video` column."""
        if "video" in getattr(model_input, "keys", tuple)():
            model_input = model_input["video"]
        return self._model.caption([str(path) for path in np.ravel(model_input)])


def _load_pyfunc(folder: str) -> _Predictor:
    return _Predictor(folder)
