"""The captions that one model has made so far, so that `caption` continues where it stopped."""

import pyarrow as pa

from infra.feature_store import ClipKey
from infra.home import home
from infra.parts import opened_part, part_files, write_part

FORMAT_VERSION = 1
_SCHEMA = pa.schema(dict.fromkeys(("clip", "fingerprint", "caption", "warning"), pa.string()))

Result = dict[str, str]  # `caption`, and `warning` if the video is damaged


class CaptionStore:
    def __init__(self, key: str) -> None:
        """key: of all that shapes a caption."""
        self._folder = home() / "captions" / key

    def read(self) -> dict[ClipKey, Result]:
        found = {}
        for part in part_files(self._folder):
            with opened_part(part, FORMAT_VERSION) as file:
                columns = file.read(_SCHEMA.names).to_pydict()
            for clip, fingerprint, caption, warning in zip(*columns.values(), strict=True):
                remark = {"warning": warning} if warning else {}
                found[ClipKey(clip, fingerprint)] = {"caption": caption} | remark
        return found

    def append(self, rows: dict[ClipKey, Result]) -> None:
        records = [key._asdict() | result for key, result in rows.items()]
        write_part(self._folder, pa.Table.from_pylist(records, _SCHEMA), FORMAT_VERSION)
