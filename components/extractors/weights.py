"""Finding a pretrained network's files, and pinning their revision."""

import dataclasses
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from components.base.digest import digest
from components.base.errors import InputError
from components.base.lazy import lazy_imports
from components.base.progress import note_once
from components.data.feature_set import FeatureSet, Stream
from components.extractors.torchvision_hub import is_torchvision_name, torchvision_folder
from components.io.files import fingerprint, read_json

with lazy_imports():
    import timm
    import transformers
    from huggingface_hub import errors as hub_errors
    from huggingface_hub import get_cached_repo_tree, snapshot_download, try_to_load_from_cache


# Safetensors only: other weight files are pickles.
_FILES = ["config.json", "*processor_config.json", "model*.safetensors", "model*.index.json"]
# What a network that reads or writes text needs beside them.
_TEXT_FILES = ["*.json", "merges.txt", "vocab.txt", "*.jinja", "*.model", "?_*/model.safetensors"]
_OTHER_RUNTIMES = ["onnx/*", "openvino/*", "coreml/*"]
# Left alone, transformers fetches and runs kernels from the hub, also any that config.json names.
WEIGHTS_ONLY = {"use_safetensors": True, "use_kernels": False, "attn_implementation": None}


def pinned(features: FeatureSet) -> FeatureSet:
    """Returns the set with each network named exactly, downloaded if it has to be."""
    streams = {name: pinned_stream(stream) for name, stream in features.streams.items()}
    return dataclasses.replace(features, streams=streams)


def network_folder(stream: Stream, text: bool = False) -> Path:
    """Returns the folder of the network's files, which with `text` include its tokenizer."""
    text = text or stream.kind in ("descriptions", "tokens")
    assert stream.network, "only a stream with a network has weights"
    if Path(stream.network).is_dir():
        folder = Path(stream.network)
    elif Path(stream.network).is_absolute():
        raise InputError(f"The network's folder {stream.network} is missing. Put it back there.")
    elif is_torchvision_name(stream.network):
        folder = torchvision_folder(stream.network, stream.revision)
    else:
        folder = _snapshot(stream.network, stream.revision, text)
    if not _is_complete(folder):
        raise InputError(
            f"{stream.network} lacks config.json or model.safetensors. Name a network that has "
            "both, as transformers' save_pretrained and timm's save_for_hf write them."
        )
    return folder


def load_transformers(
    folder: Path, class_name: str, may_lack: tuple[str, ...] = (), dtype: Any = "float32"
) -> Any:
    """Loads it in eval mode. Its `lacking` lists the weights under `may_lack` that it lacks."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        network, report = getattr(transformers, class_name).from_pretrained(
            folder, dtype=dtype, trust_remote_code=False, output_loading_info=True, **WEIGHTS_ONLY
        )
    except ValueError as error:
        cause = str(error).strip().partition("\n")[0][:200]
        raise InputError(
            f"{folder} doesn't load as {class_name}. Name a network of the stream's kind. "
            f"transformers says: {cause}"
        ) from None
    # transformers fills in whatever is missing at random.
    network.lacking = sorted(report["missing_keys"])
    if untrained := [name for name in network.lacking if not name.startswith(may_lack)]:
        raise InputError(f"{folder} has no weights for {untrained[0]}. Name a complete network.")
    return network.eval()


def pinned_stream(stream: Stream, text: bool = False) -> Stream:
    if stream.network is None:
        return stream
    if stream.word_vectors:
        stream = _with_pinned_vectors(stream, Path(stream.word_vectors).expanduser().resolve())
    assert stream.network
    local = Path(stream.network).expanduser()
    if not local.is_dir():
        stream = dataclasses.replace(
            stream, network=stream.network if text else _hub_id(stream.network)
        )
        return dataclasses.replace(stream, revision=network_folder(stream, text).name)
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


def _with_pinned_vectors(stream: Stream, path: Path) -> Stream:
    if not path.is_file():
        raise InputError(
            f"The word vectors {path} are missing. Correct the path, or put them back."
        )
    if stream.word_vectors_revision not in (None, current := fingerprint(path)):
        raise InputError(
            f"{path} has changed since these features were made. Restore it, or train again."
        )
    return dataclasses.replace(stream, word_vectors=str(path), word_vectors_revision=current)


def _hub_id(name: str) -> str:
    if "/" in name:
        return name
    if name not in timm.list_pretrained() + timm.list_models():
        raise InputError(f"{name!r} is no timm network. Give a timm name, a hub id or a folder.")
    config = timm.models.get_pretrained_cfg(name)
    if not config or not config.hf_hub_id:
        raise InputError(f"timm has no pretrained weights for {name}. Choose another network.")
    return config.hf_hub_id


def _is_complete(folder: Path) -> bool:
    if (index := folder / "model.safetensors.index.json").exists():
        shards = set(read_json(index)["weight_map"].values())
        has_weights = all((folder / name).exists() for name in shards)
    else:
        has_weights = any(folder.glob("model*.safetensors"))
    return (folder / "config.json").exists() and (
        has_weights or (folder / "model.safetensors").exists()
    )


def _snapshot(hub_id: str, revision: str | None, text: bool) -> Path:
    files = _FILES + _TEXT_FILES if text else _FILES
    fetch: Any = partial(
        snapshot_download, hub_id, allow_patterns=files, ignore_patterns=_OTHER_RUNTIMES
    )
    try:
        # The cache comes first: reruns then need no network, and keep their revision.
        if isinstance(
            cached := try_to_load_from_cache(hub_id, "config.json", revision=revision), str
        ):
            revision = Path(cached).parent.name
            with suppress(
                hub_errors.CachedRepoTreeNotFoundError, hub_errors.IncompleteSnapshotError
            ):
                get_cached_repo_tree(hub_id, revision=revision)  # without it, any part would pass
                return Path(fetch(revision=revision, local_files_only=True))
        note_once(f"Downloading {hub_id}")
        return Path(fetch(revision=revision))
    except (OSError, ValueError, hub_errors.HTTPError) as error:  # type: ignore[attr-defined]
        reason = str(error).strip().splitlines()[0]
        raise InputError(
            f"The network {hub_id} could not be downloaded ({reason}). "
            "Check its name and your connection, or name a folder that holds it."
        ) from None
