"""`reelcap demo`: captions with no training, and then the whole pipeline on clips that it draws."""

from typing import Any

from components.base.lazy import lazy_imports
from components.base.progress import note
from components.io.locations import Location
from components.io.transfer import written_folder
from components.settings.reading import Overrides, parse_overrides
from components.settings.trees import Tree, flattened, merge, nested
from infra.home import home
from workflows.captioning.pretrained import METHOD
from workflows.commands.caption import caption
from workflows.commands.train import train
from workflows.config.recipes import read_recipe
from workflows.config.resolving import resolve_recipe

with lazy_imports():
    from components.datasets import photographs, synthetic


_RECIPE, _FEATURES, _CLIPS = "multi-attention", "resnet18", 216
_SETTINGS = (
    *("frames.count=4", "streams.audio.network=openai/whisper-tiny"),
    *("train.epochs=20", "train.batch_captions=32", "model.dropout=0.1"),
)
_UNTRAINED_KEYS = ("style", "prompt", "model.network")


def demo(overrides: Overrides = ()) -> dict[str, Any]:
    given = dict(flattened(parse_overrides(overrides)))
    untrained = {key: given.pop(key) for key in _UNTRAINED_KEYS if key in given}
    settings = merge(parse_overrides(_SETTINGS), nested(given))
    # A wrong setting is refused before any clip is drawn.
    resolve_recipe(read_recipe(_RECIPE, "small"), _FEATURES, settings, None)
    rows = _caption_photographs(home() / "demo-photographs", untrained)
    if not ((folder := home() / "demo") / synthetic.ANNOTATIONS).exists():
        with written_folder(folder, synthetic.ANNOTATIONS) as local:
            synthetic.generate_dataset(local, _CLIPS)
    trained = train(_RECIPE, folder, _FEATURES, "small", overrides=settings)
    return trained | {"dataset": str(folder), "untrained": rows}


def _caption_photographs(folder: Location, settings: Tree) -> list[dict[str, Any]]:
    if not (folder / photographs.CLIPS[-1]).exists():
        with written_folder(folder, photographs.CLIPS[-1]) as local:
            photographs.pan_over_photographs(local)
    rows = caption(METHOD, [folder / name for name in photographs.CLIPS], overrides=settings)
    for row in rows:  # now, since the training takes minutes
        note(f"{row['video']}: {row.get('caption') or row['error']}")
    return rows
