"""Small results that can be made again, kept by clip: captions, scenes and thumbnails."""

import json
from collections.abc import Container
from typing import Any, Literal

import pyarrow as pa

from components.base.digest import digest
from components.base.errors import DamageError
from components.base.progress import note
from components.io.locations import Location
from infra.home import home
from infra.stores.feature_store import ClipKey
from infra.stores.parts import damaged_part, opened_part, part_files, write_part

FORMAT_VERSION = 3
_COLUMNS = ("clip", "fingerprint", "result", "checksum")
_SCHEMA = pa.schema(dict.fromkeys(_COLUMNS, pa.string()))


class ClipCache:
    """A result is anything that JSON can hold."""

    def __init__(self, kind: Literal["captions", "scenes", "thumbnails"], settings: Any) -> None:
        """The settings are all that shapes a result, beside the clip."""
        self._kind, self._folder = kind, home() / kind / digest([settings, FORMAT_VERSION])

    def read(self, wanted: Container[ClipKey]) -> dict[ClipKey, Any]:
        """A damaged part is deleted, since all that it holds can be made again."""
        found: dict[ClipKey, Any] = {}
        for part in part_files(self._folder):
            try:
                found |= _read_part(part, wanted)
            except DamageError:
                note(f"{part} is damaged, so its {self._kind} are made again.")
                part.unlink(missing_ok=True)
        return found

    def append(self, results: dict[ClipKey, Any]) -> None:
        texts = {key: json.dumps(result) for key, result in results.items()}
        rows = [(*key, text, digest([key, text])) for key, text in texts.items()]
        columns = dict(zip(_COLUMNS, zip(*rows, strict=True), strict=True))
        write_part(self._folder, pa.table(columns, _SCHEMA), FORMAT_VERSION)


def _read_part(part: Location, wanted: Container[ClipKey]) -> dict[ClipKey, Any]:
    with opened_part(part, range(FORMAT_VERSION, FORMAT_VERSION + 1)) as file:
        table = file.read()
        columns = [table[name].to_pylist() for name in _COLUMNS]
    results = {}
    for clip, fingerprint, text, checksum in zip(*columns, strict=True):
        if (key := ClipKey(clip, fingerprint)) in wanted:
            if checksum != digest([key, text]):
                raise damaged_part(part)
            results[key] = json.loads(text)
    return results
