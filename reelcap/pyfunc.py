"""What `mlflow.pyfunc.load_model` loads. Stored runs name this module."""

import base64
import os
import sys
import warnings
from contextlib import suppress
from typing import Any

import pandas

from components.base.errors import InputError
from components.io.locations import location
from reelcap.model import load


class _Predictor:
    def __init__(self, folder: str) -> None:
        self._model = load(folder)

    def predict(self, model_input: Any, params: dict[str, Any] | None = None) -> list[Any]:
        """Takes a list of videos, or a table with one column or a `video` column.

        It returns a caption for each. One that fails has `{"error": …}` on a server, and otherwise
        None and a warning.
        """
        is_served = _is_served()
        videos = [_video(given, is_served) for given in _column(model_input)]
        found = iter(self._model.caption_rows([v for v in videos if isinstance(v, bytes | str)]))
        rows = [video if isinstance(video, dict) else next(found) for video in videos]
        for row in () if is_served else rows:
            if problem := row.get("error") or row.get("warning"):
                warnings.warn(problem, stacklevel=2)
        failed = (lambda row: {"error": row["error"]}) if is_served else (lambda _: None)
        return [row["caption"] if "caption" in row else failed(row) for row in rows]


def _is_served() -> bool:
    """Returns whether the caller is at the other end of MLflow's own server or of MLServer."""
    is_marked = os.environ.get("_MLFLOW_IS_IN_SERVING_ENVIRONMENT", "").lower() == "true"
    return is_marked or bool({"mlflow.pyfunc.scoring_server.app", "mlserver"} & sys.modules.keys())


def _column(given: Any) -> list[Any]:
    if isinstance(given, dict):
        given = {name: _flat(cell) for name, cell in given.items() if name == "video"}
    table = pandas.DataFrame(given if isinstance(given, dict | pandas.DataFrame) else _flat(given))
    if "video" not in table and len(table.columns) != 1:
        if len(table) or isinstance(given, dict):
            raise InputError("The input has no video column. Name the videos' column `video`.")
        return []
    cells = list(table["video"] if "video" in table else table.iloc[:, 0])
    return _flat(cells[0]) if len(cells) == 1 else cells  # MLflow makes one cell of a dict's list


def _flat(value: Any) -> list[Any]:
    return list(value) if pandas.api.types.is_list_like(value) else [value]


def _video(given: Any, is_served: bool) -> bytes | str | dict[str, str]:
    """Returns its bytes or its path, or else a row with the error."""
    if is_served:  # MLflow decodes base64 for some forms of request, and not for others
        with suppress(AttributeError, TypeError, ValueError):
            return base64.b64decode(given[:0].join(given.split()), validate=True)
    if isinstance(given, bytes | bytearray):
        return bytes(given)
    if is_served:
        return {"error": "A server reads no path or address. Send the video's bytes in base64."}
    if not isinstance(given, str | os.PathLike) or location(given).is_dir():
        return {"error": f"{given} is not one video. Give a file's path or its bytes."}
    return str(given)


def _load_pyfunc(folder: str) -> _Predictor:
    return _Predictor(folder)
