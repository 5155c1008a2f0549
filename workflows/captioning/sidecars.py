"""Writing each video's caption to a `.txt` file beside it."""

import functools
import os
from collections import Counter
from typing import Any

from components.base.errors import InputError
from components.data.span import Footage
from components.io.files import read_text
from components.io.locations import Location
from components.io.transfer import require_writable_folder, written_atomically
from components.media.discover import has_video_suffix
from components.text.cleaning import clean_caption
from infra.stores.outputs import remember_sidecar

Result = dict[str, Any]


class Sidecars:
    """A video that has a caption beside it is skipped, unless `overwrite` is given."""

    def __init__(self, overwrite: bool) -> None:
        self._overwrite = overwrite
        self._stems = functools.cache(_video_stems)

    def settled(self, video: Location) -> Result | None:
        """Returns the result of a video that is not to be captioned, and otherwise None."""
        try:
            if not self._overwrite and (caption := self._existing_caption(video)):
                return {"caption": caption, "skipped": True}
            if video.parent.exists():
                self._stems(video.parent)
        except InputError as error:
            return {"error": f"{video} gets no sidecar. {error}"}
        return None

    def written(self, footage: Footage, result: Result) -> Result:
        """Returns the video's result, which is an error if its file can't be written."""
        if "caption" not in result:
            return result
        if settled := self.settled(video := footage.video):  # again, since that may be hours ago
            return settled
        short, long = _names(video)
        # With a.mp4 beside a.mov, a.txt would caption both.
        is_shared = self._stems(video.parent)[video.stem] > 1
        path = long if is_shared or (long.exists() and not short.exists()) else short
        try:
            with written_atomically(path) as draft:
                draft.write_text(f"{result['caption']}\n", encoding="utf-8")
            remember_sidecar(path)
        except InputError as error:
            return {"error": str(error)}
        return result

    @staticmethod
    def _existing_caption(video: Location) -> str:
        paths = (path for path in _names(video) if path.exists())
        texts = (clean_caption(read_text(path), str(path)) for path in paths)
        return next(filter(None, texts), "")


def _names(video: Location) -> tuple[Location, Location]:
    return video.with_name(f"{video.stem}.txt"), video.with_name(f"{video.name}.txt")


def _video_stems(folder: Location) -> Counter[str]:
    """It also checks that sidecars can be written there."""
    require_writable_folder(folder)
    names = (path.name for path in folder.glob("*"))
    return Counter(os.path.splitext(name)[0] for name in names if has_video_suffix(name))
