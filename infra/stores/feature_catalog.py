"""Which feature sets the store holds, and which streams belong to them."""

import dataclasses
import re
from collections.abc import Iterator
from typing import Any

from components.base.digest import digest
from components.base.errors import InputError, suggest
from components.base.progress import note
from components.data.feature_set import FeatureSet
from components.io.files import read_record, write_record
from components.io.locations import Location
from components.io.transfer import remove_folder
from components.settings.validation import validate
from infra.home import home
from infra.stores.feature_store import FORMAT_VERSION, READABLE_VERSIONS, StreamStore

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
        record = {"set": dataclasses.asdict(features), "keys": keys}
        write_record(
            self._root / "sets" / features.name / f"{variant}.json", FORMAT_VERSION, record
        )

    def imported_names(self) -> list[str]:
        return [path.parent.name for path in self._files() if path.stem == "imported"]

    def imported_set(self, name: str) -> FeatureSet | None:
        path = self._root / "sets" / name / "imported.json"
        return _read_variant(path)[0] if _SET_NAME.fullmatch(name) and path.exists() else None

    def summary(self) -> list[dict[str, Any]]:
        rows = []
        for features, keys in self._variants():
            for name, key in keys.items():
                stream = StreamStore(self._root / "streams" / key)
                described = features.streams[features.source_of(name)[0]]
                frames = features.frames.describe() if described.uses_keyframes else "by time"
                rows.append({
                    "set": features.name,
                    "stream": name,
                    "network": described.network,
                    "frames": "imported" if features.imported else frames,
                    "clips": len({key.clip for key in stream.index()}),
                    "bytes": _size(stream.folder),
                    "folder": str(stream.folder),
                })  # fmt: skip
        return rows

    def remove(self, name: str) -> int:
        """Frees the set's streams, except those that another set uses. Returns the bytes freed."""
        names = {path.parent.name for path in self._files()}
        if name not in names:
            remedy = suggest(name, names) if names else "It is empty."
            raise InputError(f"The store in {self._root} has no set {name!r}. {remedy}")
        claimed, shared, unreadable = set[str](), set[str](), set[str]()
        for path in self._files():
            try:
                (claimed if path.parent.name == name else shared).update(
                    _read_variant(path)[1].values()
                )
            except InputError:
                unreadable.add(path.parent.name)
        if unreadable == {name}:  # its streams are those that no other set claims
            claimed = {folder.name for folder in (self._root / "streams").glob("*")}
        folders = [self._root / "streams" / key for key in claimed - shared]
        freed = sum(map(_size, folders))
        for folder in [*folders, self._root / "sets" / name]:
            remove_folder(folder)
        return freed

    def _files(self) -> list[Location]:
        return sorted((self._root / "sets").glob("*/*.json"), key=str)

    def _variants(self) -> Iterator[tuple[FeatureSet, dict[str, str]]]:
        """One that can't be read is reported, and hides no other."""
        for path in self._files():
            try:
                yield _read_variant(path)
            except InputError as error:
                note(str(error))


def _read_variant(path: Location) -> tuple[FeatureSet, dict[str, str]]:
    remedy = f"Run `reelcap features remove {path.parent.name}`, then import or extract it again."
    record = read_record(path, READABLE_VERSIONS, remedy)
    return validate(FeatureSet, record.get("set"), str(path)), record["keys"]


def _size(folder: Location) -> int:
    return sum(path.stat().st_size for path in folder.glob("*") if path.is_file())
