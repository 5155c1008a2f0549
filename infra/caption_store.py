"""The captions that one model has made so far, so that `caption` continues where it stopped."""

import pyarrow as pa

from infra.feature_store import ClipKey
from infra.home import home
from infra.parts import opened_part, part_files, write_part

FORMAT_VERSION = 1
_COLUMNS = ("clip", "fingerprint", "caption")


class CaptionStore:
    def __init__(self, key: str) -> None:
        """key: of all that shapes a caption."""
        self._folder = home() / "captions" / key

    def read(self) -> dict[ClipKey, str]:
        found: dict[ClipKey, str] = {}
        for part in part_files(self._folder):
            with opened_part(part, FORMAT_VERSION) as file:
                columns = file.read(_COLUMNS).to_pydict()
            rows = zip(*columns.values(), strict=True)
            found |= {ClipKey(clip, fingerprint): text for clip, fingerprint, text in rows}
        return found

    def append(self, rows: dict[ClipKey, str]) -> None:
        columns = [*zip(*rows, strict=True), tuple(rows.values())]
        write_part(self._folder, pa.table(columns, _COLUMNS), FORMAT_VERSION)
