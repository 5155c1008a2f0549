"""MSR-VTT's `*videodatainfo.json`."""

from collections.abc import Iterator
from typing import Any

from components.base.errors import InputError
from components.data.clips import Annotation, parse_split
from components.io.locations import Location


def read_msrvtt(document: Any, path: Location) -> Iterator[Annotation]:
    splits: dict[str, list[str | None]] = {}
    places, origins = {}, {}
    for place, video in entries(document, "videos", path):
        clip = text_of(video, "video_id", place).strip()
        has_split = video.get("split") is not None
        split = parse_split(text_of(video, "split", place), place) if has_split else None
        if split not in splits.setdefault(clip, []):
            splits[clip].append(split)
        places[clip], origins[clip] = place, str(video.get("url") or "") or None
    captioned = set()
    for place, sentence in entries(document, "sentences", path):
        clip = text_of(sentence, "video_id", place).strip()
        if clip not in splits:
            raise InputError(f'{place}: {clip!r} is not among "videos". Add it there.')
        captioned.add(clip)
        for split in splits[clip]:
            caption = text_of(sentence, "caption", place)
            yield Annotation(clip, caption, split, place, origin=origins[clip])
    for clip in sorted(splits.keys() - captioned):
        yield Annotation(clip, "", splits[clip][0], places[clip])


def entries(document: Any, key: str, path: Location) -> Iterator[tuple[str, Any]]:
    if not isinstance(document, dict) or not isinstance(document.get(key), list):
        raise InputError(
            f'{path} has no list of "{key}". Use MSR-VTT\'s JSON form, or a CSV of video,caption.'
        )
    name = f"{path}, {key}"
    return ((f"{name}[{number}]", entry) for number, entry in enumerate(document[key]))


def text_of(entry: Any, key: str, place: str) -> str:
    value = entry.get(key) if isinstance(entry, dict) else None
    if type(value) is str:
        return value
    if type(value) is not int:
        raise InputError(f'{place}: "{key}" is missing or is not text. Add it.')
    return str(value)
