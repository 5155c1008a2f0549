"""Finding a dataset's clip from the name that another file gives it."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from components.base.errors import InputError, name_some
from components.data.clips import Clip
from components.media.discover import path_tails, without_video_suffix

_NUMBERED = re.compile(r"(?:video|vid)(\d+)")


class ClipNames:
    """A clip is known by its id, alias or video, with more or fewer folders and any extension.

    MSR-VTT's `video7010` and MSVD's `vid1301` are also known by their numbers. With
    `lone_segments`, a video's only segment is known by that video's name.
    """

    def __init__(self, clips: Sequence[Clip], lone_segments: bool = False) -> None:
        self._by_id = {clip.id: clip for clip in clips}
        self._by_whole_name: defaultdict[str, set[str]] = defaultdict(set)
        self._by_tail: defaultdict[str, set[str]] = defaultdict(set)
        segments = Counter(clip.id.partition("#t=")[0] for clip in clips if lone_segments)
        for clip in clips:
            if clip.span and segments[video := clip.id.partition("#t=")[0]] == 1:
                for tail in path_tails(_without_suffix(video)):
                    self._by_tail[tail].add(clip.id)
            for name in _names(clip):
                self._by_whole_name[name].add(clip.id)
                for tail in path_tails(name):
                    self._by_tail[tail].add(clip.id)
            if numbered := _NUMBERED.fullmatch(clip.id):
                for number in (numbered[1], f"{numbered[1]}.0"):  # as pandas may write it
                    self._by_tail[number].add(clip.id)

    def find(self, name: str, place: str) -> Clip | None:
        if name in self._by_id:
            return self._by_id[name]
        tails = path_tails(_without_suffix(name.replace("\\", "/")))
        options = [
            self._by_whole_name.get(tails[0]),
            self._by_tail.get(tails[0]),
            *map(self._by_whole_name.get, tails[1:]),
        ]
        ids = sorted(next(filter(None, options), ()))
        if len(ids) > 1:
            raise InputError(f"{place}: {name!r} could be {name_some(ids)}. Use the clip's id.")
        if not ids and "#t=" in name:  # the times of a clip that is cut already
            whole = self.find(name.partition("#t=")[0], place)
            return whole if whole and not whole.span else None
        return self._by_id[ids[0]] if ids else None


def _names(clip: Clip) -> Iterator[str]:
    for name in (clip.id, None if clip.span else clip.alias, clip.footage):
        if name:
            yield path_tails(_without_suffix(str(name)))[0]


def _without_suffix(name: str) -> str:
    video, mark, times = name.partition("#t=")
    return without_video_suffix(video) + mark + times
