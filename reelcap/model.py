"""A trained model, from Python."""

import os
import warnings
from collections.abc import Iterable

from components.media.discover import expand_videos

AnyPath = str | os.PathLike[str]


class Model:
    """Keeps its networks loaded between calls, and runs in this process."""

    def __init__(self, model: AnyPath, *overrides: str) -> None:
        from components.validation import parse_overrides
        from workflows.models import open_model
        from workflows.video_captioner import VideoCaptioner

        self._captioner = VideoCaptioner(open_model(os.fspath(model), parse_overrides(overrides)))

    def caption(self, paths: AnyPath | Iterable[AnyPath]) -> list[str | None]:
        """One caption per video, in order. A video that fails gets None, and a warning says why."""
        rows = self.caption_rows(paths)
        for row in rows:
            if problem := row.get("error") or row.get("warning"):
                warnings.warn(problem, stacklevel=2)
        return [row.get("caption") for row in rows]

    def caption_rows(self, paths: AnyPath | Iterable[AnyPath]) -> list[dict[str, str]]:
        """For each video: `video`, with `caption` or `error`. A folder stands for its videos."""
        several = [paths] if isinstance(paths, str | os.PathLike) else paths
        return self._captioner.rows(expand_videos(several))


def load(model: AnyPath, *overrides: str) -> Model:
    """model: a model folder, an MLflow run id or a `models:/` URI. overrides: "decode.beam=3"."""
    return Model(model, *overrides)
