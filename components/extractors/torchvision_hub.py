"""torchvision's networks, as folders like every other network's: a config and safetensors."""

from pathlib import Path
from typing import Any

from components.base.errors import InputError, suggest
from components.base.lazy import lazy_imports
from components.base.progress import note
from components.io.files import read_json, write_json
from components.io.transfer import written_atomically

with lazy_imports():
    import safetensors
    from platformdirs import user_cache_path
    from safetensors.torch import load_file, save_model
    from torchvision.models import get_model, get_model_weights


_PREFIX = "torchvision/"
# The networks whose features we know how to take, with the published weights that each gets.
_WEIGHTS = {
    "s3d": "KINETICS400_V1",
    "fasterrcnn_resnet50_fpn_v2": "COCO_V1",
    "fasterrcnn_mobilenet_v3_large_320_fpn": "COCO_V1",
}


def is_torchvision_name(name: str) -> bool:
    return name.startswith(_PREFIX)


def torchvision_name(folder: Path) -> str | None:
    """Returns the name of the network in `folder`, if it is one of torchvision's."""
    name: str | None = read_json(folder / "config.json").get("torchvision")
    return name and _known(name)


def torchvision_folder(name: str, revision: str | None) -> Path:
    architecture = _known(name.removeprefix(_PREFIX))
    if revision not in (None, published := _WEIGHTS[architecture]):
        raise InputError(
            f"{name} has the weights {published}, not {revision}. Leave out the revision."
        )
    folder = user_cache_path("reelcap") / "torchvision" / architecture / published
    if not (folder / "config.json").exists():
        note(f"Downloading {name}")
        try:
            state = published_weights(architecture).get_state_dict(
                progress=False, check_hash=True, weights_only=True
            )
        except (OSError, RuntimeError) as error:
            raise InputError(
                f"The network {name} could not be downloaded ({error}). Check your connection."
            ) from None
        network = _built(architecture)
        network.load_state_dict(state)  # which also renames the keys of older files
        save_torchvision(network, architecture, folder)
    return folder


def published_weights(architecture: str) -> Any:
    return get_model_weights(architecture)[_WEIGHTS[architecture]]


def save_torchvision(network: Any, architecture: str, folder: Path) -> None:
    with written_atomically(folder / "model.safetensors") as draft:
        save_model(network, str(draft))
    write_json(folder / "config.json", {"torchvision": architecture})


def load_torchvision(folder: Path, architecture: str) -> Any:
    network = _built(architecture)
    try:
        network.load_state_dict(load_file(folder / "model.safetensors"))
    except (safetensors.SafetensorError, RuntimeError):
        raise InputError(f"{folder} doesn't hold all of {architecture}. Save it again.") from None
    return network.eval()


def _built(architecture: str) -> Any:
    # A detector would otherwise download a backbone, whose weights are about to be replaced.
    extra = {"weights_backbone": None} if architecture.startswith("fasterrcnn") else {}
    return get_model(architecture, weights=None, **extra)


def _known(architecture: str) -> str:
    if architecture not in _WEIGHTS:
        raise InputError(
            f"torchvision's {architecture} can't fill a stream. {suggest(architecture, _WEIGHTS)}"
        )
    return architecture
