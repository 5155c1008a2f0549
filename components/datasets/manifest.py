"""A dataset's YAML, and the layout that it or a folder comes to."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from components.base.errors import InputError
from components.data.clips import parse_split
from components.datasets.forms import Form
from components.datasets.videos import VideoIndex
from components.io.locations import Location, location
from components.settings.reading import read_yaml
from components.settings.validation import validate

Files = str | list[str]
SplitsByFile = Mapping[Location, str | None]  # None: the file itself says


@dataclass(frozen=True)
class Layout:
    annotations: list[Location]
    videos: VideoIndex
    form: Form = Form()
    file_splits: SplitsByFile = field(default_factory=dict)  # that the YAML or their folders give
    id_lists: SplitsByFile = field(default_factory=dict)
    sidecars: Mapping[str, Location] = field(default_factory=dict)  # by their video's name
    # What the YAML says of the splits overrules whatever the files say.
    stated_splits: Literal["hashed", "files", "lists"] | None = None
    passed_over: tuple[Location, ...] = ()  # because they hold a model's captions
    unread: tuple[Location, ...] = ()  # though they look like annotations

    @property
    def is_listed(self) -> bool:
        """It is true if the user named the annotation files one by one."""
        return isinstance(self.form, _Manifest)


@dataclass(frozen=True)
class _Manifest(Form):
    annotations: Files | dict[str, Files] = ""
    videos: str = "."
    splits: Literal["hashed"] | dict[str, Files] | None = None

    def __post_init__(self) -> None:
        if not self.annotations:
            raise ValueError("annotations is missing. Add it.")


def read_manifest(path: Location) -> Layout:
    manifest = validate(_Manifest, read_yaml(path), str(path))
    videos = location(manifest.videos, path.parent)
    if not videos.is_dir():
        raise InputError(f"{path}: videos is {videos}, which is not a folder. Correct the path.")
    files = _by_file(manifest.annotations, path)
    layout = Layout(list(files), VideoIndex(videos), manifest, files)
    if isinstance(manifest.splits, dict):
        return replace(layout, id_lists=_by_file(manifest.splits, path), stated_splits="lists")
    if manifest.splits or any(files.values()):
        return replace(layout, stated_splits=manifest.splits or "files")
    return layout


def _by_file(given: Files | dict[str, Files], path: Location) -> SplitsByFile:
    by_split = given if isinstance(given, dict) else {"": given}
    return {
        location(name, path.parent): parse_split(split, str(path)) if split else None
        for split, names in by_split.items()
        for name in ([names] if isinstance(names, str) else names)
    }
