"""JSON annotations: MSR-VTT, COCO, VATEX and other lists of records, and id → captions."""

from collections.abc import Iterator
from typing import Any

from components.base.errors import InputError
from components.data.clips import Annotation, split_named_in
from components.datasets.msrvtt import entries, read_msrvtt, text_of
from components.datasets.records import annotations_in
from components.io.files import read_json
from components.io.locations import Location


def read_document(path: Location) -> Iterator[Annotation]:
    document, split = read_json(path), split_named_in(path.stem)
    if isinstance(document, list):
        for number, record in enumerate(document, 1):
            yield from annotations_in(record, f"{path}, entry {number}", split)
    elif not isinstance(document, dict):
        raise InputError(f"{path} holds no annotations. Write an object of id → captions.")
    elif "videos" in document or "sentences" in document:
        yield from read_msrvtt(document, path)
    elif "annotations" in document:
        yield from _read_coco(document, path, split)
    else:
        for name, value in read_json(path, refuse_repeated_keys=True).items():
            yield from _read_member(name, value, f"{path}, {name!r}", split)


def _read_coco(document: dict[str, Any], path: Location, split: str | None) -> Iterator[Annotation]:
    listed = entries(document, "images", path) if "images" in document else ()
    files = {text_of(image, "id", place): image.get("file_name") for place, image in listed}
    for place, entry in entries(document, "annotations", path):
        id_ = text_of(entry, "image_id", place)
        for row in annotations_in(entry | {"video": files.get(id_) or id_}, place, split):
            yield row._replace(alias=id_)


def _read_member(name: str, value: Any, place: str, split: str | None) -> Iterator[Annotation]:
    if isinstance(value, dict) and "timestamps" in value:  # ActivityNet's
        try:
            pairs = zip(value["timestamps"], value["sentences"], strict=True)
            value = [{"start": start, "end": end, "caption": text} for (start, end), text in pairs]
        except (KeyError, TypeError, ValueError):
            raise InputError(
                f'{place}: give one [start, end] for each of its "sentences".'
            ) from None
    for item in value or [""] if isinstance(value, list) else [value]:
        record = item if isinstance(item, dict) else {"caption": item}
        yield from annotations_in(record | {"video": name}, place, split)
