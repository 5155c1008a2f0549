"""`reelcap demo`: the whole pipeline, on clips that it generates."""

from typing import Any

from components.base.lazy import lazy_imports
from components.io.transfer import written_folder
from components.settings.reading import Overrides, parse_overrides
from components.settings.trees import merge
from infra.home import home
from workflows.commands.train import train
from workflows.config.recipes import read_recipe
from workflows.config.resolving import resolve_recipe

with lazy_imports():
    from components.datasets import synthetic


_RECIPE, _FEATURES, _CLIPS = "multi-attention", "resnet18", 216
_SETTINGS = ("frames.count=4", "train.epochs=20", "train.batch_captions=32", "model.dropout=0.1")


def demo(overrides: Overrides = ()) -> dict[str, Any]:
    settings = merge(parse_overrides(_SETTINGS), parse_overrides(overrides))
    folder = home() / "demo"
    # A wrong setting is refused before any clip is drawn.
    resolve_recipe(read_recipe(_RECIPE, "small"), _FEATURES, parse_overrides(settings), None)
    if not (folder / synthetic.ANNOTATIONS).exists():
        with written_folder(folder, synthetic.ANNOTATIONS) as local:
            synthetic.generate_dataset(local, _CLIPS)
    return train(_RECIPE, folder, _FEATURES, "small", overrides=settings) | {"dataset": str(folder)}
