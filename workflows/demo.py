"""`reelcap demo`: the whole pipeline, on clips that it generates."""

from collections.abc import Sequence
from typing import Any

from components.transfer import written_folder
from components.validation import parse_overrides
from infra.home import home
from workflows.recipe_reading import read_recipe
from workflows.settling import settle
from workflows.train import train

_RECIPE, _FEATURES, _CLIPS = "multi-attention", "resnet18", 216
_SETTINGS = ("frames.count=4", "train.epochs=20", "train.batch_captions=32", "model.dropout=0.1")


def demo(overrides: Sequence[str] = ()) -> dict[str, Any]:
    settings, folder = [*_SETTINGS, *overrides], home() / "demo"
    # A wrong setting is refused before any clip is drawn.
    settle(read_recipe(_RECIPE, "small"), _FEATURES, parse_overrides(settings), None)
    from components.datasets.synthetic import ANNOTATIONS, generate_dataset

    if not (folder / ANNOTATIONS).exists():
        with written_folder(folder, ANNOTATIONS) as local:
            generate_dataset(local, _CLIPS)
    return train(_RECIPE, folder, _FEATURES, "small", overrides=settings) | {"dataset": str(folder)}
