"""A trained model, kept in memory."""

import os
import warnings
from collections.abc import Iterable
from typing import Any

from components.base.lazy import lazy_imports
from reelcap.calling import AnyPath, Settings, call, overrides_in

with lazy_imports():
    from components.settings.reading import parse_overrides
    from components.settings.trees import merge
    from workflows.captioning.inputs import Video, wanted_footage
    from workflows.captioning.opening import open_model
    from workflows.captioning.video_captioner import VideoCaptioner
    from workflows.config.presets import split_overrides
    from workflows.features.scenes import scene_rule


class Model:
    """A model that keeps its networks loaded between calls. It runs here, without Ray."""

    def __init__(
        self,
        model: AnyPath,
        *overrides: str,
        top: int | None = None,
        settings: Settings | None = None,
        home: AnyPath | None = None,
    ) -> None:
        changes = merge(parse_overrides(overrides), parse_overrides(overrides_in(settings)))
        cutting, changes = split_overrides(changes, "scenes")
        self._scene_rule = scene_rule(cutting, True)
        with call(home):
            self._captioner = VideoCaptioner(open_model(os.fspath(model), changes, top=top), top)

    def caption(self, paths: "Video | Iterable[Video]", scenes: bool = False) -> list[str | None]:
        """Returns the captions in order, with None and a warning for a video that can't be read.

        Each video is a file, a folder, a file's bytes or a `reelcap.Segment`. With `scenes`, there
        is a caption for each scene.
        """
        rows = self.caption_rows(paths, scenes)
        for row in rows:
            if problem := row.get("error") or row.get("warning"):
                warnings.warn(problem, stacklevel=2)
        return [row.get("caption") for row in rows]

    def caption_rows(
        self, paths: "Video | Iterable[Video]", scenes: bool = False
    ) -> list[dict[str, Any]]:
        """Returns `video`, any `start` and `end`, and `caption` or `error`, for each caption."""
        with call(), wanted_footage(paths) as wanted:
            if scenes and self._scene_rule:
                wanted.cut_into_scenes(self._scene_rule)
            left = wanted.without_results()
            wanted.results.update(self._captioner.results(left, allow_ray=False))
        return wanted.rows()


def load(
    model: AnyPath,
    *overrides: str,
    top: int | None = None,
    settings: Settings | None = None,
    home: AnyPath | None = None,
) -> Model:
    """Loads a model folder, an MLflow run id or a `models:/` URI, or with "vlm" a pretrained model.

    Overrides are given as `"decode.beam=3"`, or in `settings` as `{"decode.beam": 3}`. A model that
    can't be loaded raises `reelcap.InputError`. With `top`, each row lists so many `candidates`.
    """
    return Model(model, *overrides, top=top, settings=settings, home=home)
