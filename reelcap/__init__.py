"""Train, score and compare video captioners, and caption new videos with them.

Each command has a function of the same name here, such as `reelcap.train`. `reelcap.load` keeps a
model in memory, and `reelcap.Captioner` is the base class for a model of your own.
"""

import importlib
import typing

from reelcap import _packages

_packages.claim()

from components import VERSION as __version__  # noqa: E402

if typing.TYPE_CHECKING:
    from components.base.errors import InputError
    from components.data.batch import Batch, CaptionedBatch, Captions, Steps
    from components.decoding.config import DecodeConfig
    from components.layers.joining import join_streams, mean_over_steps
    from components.metrics.scorer import Scorer
    from components.models.captioner import Captioner, Phase
    from components.models.config import ModelConfig
    from components.models.explanation import Attention, Explanation
    from components.models.state import State
    from reelcap.api import (
        caption,
        check,
        compare,
        demo,
        doctor,
        evaluate,
        extract,
        import_features,
        inspect,
        keyframes,
        list_features,
        remove_features,
        score,
        search,
        serve,
        submit,
        sweep,
        train,
        ui,
    )
    from reelcap.index import Index
    from reelcap.model import Model, load
    from workflows.captioning.inputs import Segment

__all__ = [
    "Attention",
    "Batch",
    "CaptionedBatch",
    "Captioner",
    "Captions",
    "DecodeConfig",
    "Explanation",
    "Index",
    "InputError",
    "Model",
    "ModelConfig",
    "Phase",
    "Scorer",
    "Segment",
    "State",
    "Steps",
    "__version__",
    "caption",
    "check",
    "compare",
    "demo",
    "doctor",
    "evaluate",
    "extract",
    "import_features",
    "inspect",
    "join_streams",
    "keyframes",
    "list_features",
    "load",
    "mean_over_steps",
    "remove_features",
    "score",
    "search",
    "serve",
    "submit",
    "sweep",
    "train",
    "ui",
]

# Where those names are, with PyTorch's users last. Each module is imported only if a name is
# sought that no module before it has, so that `import reelcap` is quick.
_MODULES = (
    *("components.base.errors", "reelcap.api", "reelcap.index", "reelcap.model"),
    "workflows.captioning.inputs",
    *("components.decoding.config", "components.models.config", "components.metrics.scorer"),
    *("components.data.batch", "components.layers.joining", "components.models.state"),
    *("components.models.explanation", "components.models.captioner"),
)


def __getattr__(name: str) -> object:
    for module in map(importlib.import_module, _MODULES if name in __all__ else ()):
        if getattr(vars(module).get(name), "__module__", None) == module.__name__:
            return vars(module)[name]
    raise AttributeError(f"module 'reelcap' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
