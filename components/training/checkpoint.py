"""A checkpoint: one safetensors file that any engine and any number of workers can resume."""

import json
from dataclasses import asdict, dataclass, field

from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from components.files import require_version
from components.locations import Location
from components.transfer import local_copy, written_atomically

FORMAT_VERSION = 1

TensorGroups = dict[str, dict[str, Tensor]]


@dataclass
class Position:
    """How far training has come."""

    epochs: int = 0
    steps: int = 0
    captions: int = 0
    seconds: float = 0.0  # in training steps
    best_epoch: int = 0
    best_cider: list[float] = field(default_factory=list)  # on each validation clip
    last_cider: list[float] = field(default_factory=list)


def save_checkpoint(path: Location, position: Position, groups: TensorGroups) -> None:
    tensors = {
        f"{group}:{name}": tensor.detach().to("cpu", copy=True).contiguous()  # unties shared ones
        for group, named in groups.items()
        for name, tensor in named.items()
    }
    metadata = {"format_version": str(FORMAT_VERSION), "position": json.dumps(asdict(position))}
    with written_atomically(path) as draft:
        try:
            save_file(tensors, draft, metadata)
        except SafetensorError as error:  # which is how it reports a full disk
            raise OSError(str(error)) from None


def load_checkpoint(path: Location) -> tuple[Position, TensorGroups]:
    groups: TensorGroups = {}
    with local_copy(path) as local, safe_open(local, "pt") as file:
        require_version(file.metadata().get("format_version"), FORMAT_VERSION, path)
        for key in file.keys():  # noqa: SIM118 (not a mapping)
            group, name = key.split(":", 1)
            groups.setdefault(group, {})[name] = file.get_tensor(key).clone()
        return Position(**json.loads(file.metadata()["position"])), groups
