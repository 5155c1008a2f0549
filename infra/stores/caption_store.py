"""The captions that one model has made so far, so that `caption` continues where it stopped."""

import pyarrow as pa

from components.base.digest import digest
from components.base.errors import DamageError
from components.base.progress import note
from components.io.locations import Location
from infra.home import home
from infra.stores.feature_store import ClipKey
from infra.stores.parts import damaged_part, opened_part, part_files, write_part

FORMAT_VERSION = 2
_COLUMNS = ("clip", "fingerprint", "caption", "warning", "checksum")
_SCHEMA = pa.schema(dict.fromkeys(_COLUMNS, pa.string()))

Result = dict[str, str]  # `caption`, and `warning` if the video is damaged


class CaptionStore:
    def __init__(self, key: str) -> None:
        """The key is a hash of all that shapes a caption."""
        self._folder = home() / "captions" / key

    def read(self) -> dict[ClipKey, Result]:
        """A damaged part is deleted, since all that it holds can be made again."""
        found: dict[ClipKey, Result] = {}
        for part in part_files(self._folder):
            try:
                found |= _read_part(part)
            except DamageError:
                note(f"{part} is damaged, so its captions are made again.")
                part.unlink(missing_ok=True)
        return found

    def append(self, rows: dict[ClipKey, Result]) -> None:
        records = [
            key._asdict() | result | {"checksum": digest([key, result])}
            for key, result in rows.items()
        ]
        write_part(self._folder, pa.Table.from_pylist(records, _SCHEMA), FORMAT_VERSION)


def _read_part(part: Location) -> dict[ClipKey, Result]:
    with opened_part(part, range(FORMAT_VERSION, FORMAT_VERSION + 1)) as file:
        table = file.read()
        columns = [table[name].to_pylist() for name in _COLUMNS]
    rows = {}
    for clip, fingerprint, caption, warning, checksum in zip(*columns, strict=True):
        key = ClipKey(clip, fingerprint)
        rows[key] = {"caption": caption} | ({"warning": warning} if warning else {})
        if checksum != digest([key, rows[key]]):
            raise damaged_part(part)
    return rows
