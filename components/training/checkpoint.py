"""A checkpoint: one safetensors file that any engine and any number of workers can resume."""

import json
import zlib
from dataclasses import asdict, dataclass, field

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor

from components.io.files import damaged, require_version
from components.io.locations import Location
from components.io.transfer import local_copy, written_atomically
from components.training.config import CHECKPOINT_VERSION

_REMEDY = "Delete it, and the same command trains from the start."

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
    metadata = {"format_version": str(CHECKPOINT_VERSION), "position": json.dumps(asdict(position))}
    metadata["checksum"] = _checksum(metadata["position"], tensors)
    with written_atomically(path) as draft:
        try:
            save_file(tensors, draft, metadata)
        except SafetensorError as error:  # which is how it reports a full disk
            raise OSError(str(error)) from None


def load_checkpoint(path: Location) -> tuple[Position, TensorGroups]:
    try:
        with local_copy(path) as local, safe_open(local, "pt") as file:
            metadata = file.metadata() or {}
            version, position = metadata["format_version"], metadata["position"]
            require_version(version, range(CHECKPOINT_VERSION, CHECKPOINT_VERSION + 1), path)
            tensors = {key: file.get_tensor(key).clone() for key in file.keys()}  # noqa: SIM118
    except (SafetensorError, KeyError):
        raise damaged(path, _REMEDY) from None
    if metadata.get("checksum") != _checksum(position, tensors):
        raise damaged(path, _REMEDY)
    groups: TensorGroups = {}
    for key, tensor in tensors.items():
        group, name = key.split(":", 1)
        groups.setdefault(group, {})[name] = tensor
    return Position(**json.loads(position)), groups


def _checksum(position: str, tensors: dict[str, Tensor]) -> str:
    value = zlib.crc32(position.encode())
    for name in sorted(tensors):
        value = zlib.crc32(tensors[name].flatten().view(torch.uint8).numpy().data, value)
    return f"{value:08x}"
