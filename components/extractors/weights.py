"""Finding a pretrained network's files, and pinning their revision."""

import dataclasses
from pathlib import Path

from components.errors import InputError
from components.extractors.feature_set import FeatureSet, Stream
from components.files import fingerprint
from components.progress import note
from components.settings import digest

# Safetensors only: other weight files are pickles.
_FILES = ["config.json", "*processor_config.json", "model*.safetensors", "model*.index.json"]


def pinned(features: FeatureSet) -> FeatureSet:
    """The set with each network named exactly, downloaded if it has to be."""
    streams = {name: pinned_stream(stream) for name, stream in features.streams.items()}
    return dataclasses.replace(features, streams=streams)


def network_folder(stream: Stream) -> Path:
    assert stream.network, "only a stream with a network has weights"
    if Path(stream.network).is_dir():
        folder = Path(stream.network)
    elif Path(stream.network).is_absolute():
        raise InputError(f"The network's folder {stream.network} is missing. Put it back there.")
    else:
        folder = _snapshot(stream.network, stream.revision)
    if not _is_complete(folder):
        raise InputError(
            f"{stream.network} lacks config.json or model.safetensors. Name a network that has "
            "both, as transformers' save_pretrained and timm's save_for_hf write them."
        )
    return folder


def pinned_stream(stream: Stream) -> Stream:
    if stream.network is None:
        return stream
    local = Path(stream.network).expanduser()
    if not local.is_dir():
        stream = dataclasses.replace(stream, network=_hub_id(stream.network))
        return dataclasses.replace(stream, revision=network_folder(stream).name)
    files = sorted(file for pattern in _FILES for file in local.glob(pattern))
    current = dataclasses.replace(
        stream, network=str(local.resolve()), revision=digest([fingerprint(f) for f in files])
    )
    network_folder(current)
    if stream.revision not in (None, current.revision):
        raise InputError(
            f"The network in {local} has changed since these features were made. "
            "Restore its files, or train again."
        )
    return current


def _hub_id(name: str) -> str:
    if "/" in name:
        return name
    import timm

    if name not in timm.list_pretrained() + timm.list_models():
        raise InputError(f"{name!r} is no timm network. Give a timm name, a hub id or a folder.")
    config = timm.models.get_pretrained_cfg(name)
    if not config or not config.hf_hub_id:
        raise InputError(f"timm has no pretrained weights for {name}. Choose another network.")
    return config.hf_hub_id


def _is_complete(folder: Path) -> bool:
    return (folder / "config.json").exists() and any(folder.glob("model*.safetensors"))


def _snapshot(hub_id: str, revision: str | None) -> Path:
    from huggingface_hub import snapshot_download, try_to_load_from_cache

    try:
        # The cache comes first: reruns then need no network, and keep their revision.
        config = try_to_load_from_cache(hub_id, "config.json", revision=revision)
        if isinstance(config, str) and _is_complete(Path(config).parent):
            return Path(config).parent
        note(f"Downloading {hub_id}")
        return Path(snapshot_download(hub_id, revision=revision, allow_patterns=_FILES))
    except Exception as error:  # the hub client's errors share no base class
        reason = str(error).strip().splitlines()[0]
        raise InputError(
            f"The network {hub_id} could not be downloaded ({reason}). "
            "Check its name and your connection, or name a folder that holds it."
        ) from None
