"""Which feature sets the store holds, and which streams belong to them."""

import dataclasses
import re
from collections.abc import Iterator
from typing import Any

from components.errors import InputError, suggest
from components.extractors.feature_set import FeatureSet
from components.files import read_json, require_version, write_json
from components.locations import Location
from components.settings import digest
from components.transfer import remove_folder
from components.validation import validate
from infra.feature_store import FORMAT_VERSION, StreamStore
from infra.home import home

_SET_NAME = re.compile(r"\w[\w.+-]{0,99}")


class FeatureCatalog:
    """A set has one variant for each way that it was extracted, such as another frame count."""

    def __init__(self) -> None:
        self._root = home() / "features"

    def stream(self, features: FeatureSet, name: str) -> StreamStore:
        return StreamStore(self._root / "streams" / features.key(name))

    def record(self, features: FeatureSet) -> None:
        if not _SET_NAME.fullmatch(features.name):
            raise InputError(
                f"{features.name!r} can't name a feature set. Use letters, digits, - and _."
            )
        keys = {name: features.key(name) for name in (*features.streams, *features.views())}
        variant = "imported" if features.imported else digest(keys)
        write_json(
            self._root / "sets" / features.name / f"{variant}.json",
            {"format_version": FORMAT_VERSION, "set": dataclasses.asdict(features), "keys": keys},
        )

    def imported_sets(self) -> dict[str, FeatureSet]:
        return {found.name: found for found, _ in self._variants() if found.imported}

    def summary(self) -> list[dict[str, Any]]:
        rows = []
        for features, keys in self._variants():
            for name, key in keys.items():
                stream = StreamStore(self._root / "streams" / key)
                own = features.streams[features.source_of(name)[0]]
                frames = features.frames.describe() if own.uses_keyframes else "by time"
                rows.append({
                    "set": features.name,
                    "stream": name,
                    "network": own.network,
                    "frames": "imported" if features.imported else frames,
                    "clips": len({key.clip for key in stream.index()}),
                    "bytes": _size(stream.folder),
                    "folder": str(stream.folder),
                })  # fmt: skip
        return rows

    def remove(self, name: str) -> int:
        """Frees the set's streams, except those that another set uses. Returns the bytes freed."""
        keys_by_set: dict[str, set[str]] = {}
        for features, keys in self._variants():
            keys_by_set.setdefault(features.name, set()).update(keys.values())
        if name not in keys_by_set:
            remedy = suggest(name, keys_by_set) if keys_by_set else "It is empty."
            raise InputError(f"The store in {self._root} has no set {name!r}. {remedy}")
        own = keys_by_set.pop(name).difference(*keys_by_set.values())
        folders = [self._root / "streams" / key for key in own]
        freed = sum(map(_size, folders))
        for folder in [*folders, self._root / "sets" / name]:
            remove_folder(folder)
        return freed

    def _variants(self) -> Iterator[tuple[FeatureSet, dict[str, str]]]:
        paths: list[Location] = [*(self._root / "sets").glob("*/*.json")]
        for path in sorted(paths, key=str):
            record = read_json(path)
            require_version(record.get("format_version"), FORMAT_VERSION, path)
            yield validate(FeatureSet, record["set"], str(path)), record["keys"]


def _size(folder: Location) -> int:
    return sum(path.stat().st_size for path in folder.glob("*") if path.is_file())
