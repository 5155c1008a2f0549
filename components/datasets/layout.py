"""Which annotation files a dataset consists of, and where its videos are."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from components.datasets.msrvtt import read_msrvtt
from components.datasets.msvd import SENTS_FILE, read_msvd
from components.datasets.spreadsheet import read_spreadsheet
from components.datasets.table import Annotation, known_split
from components.errors import InputError, name_some
from components.locations import Location, location
from components.settings import Settings
from components.validation import read_yaml, validate

_READERS: dict[str, Callable[[Location], Iterator[Annotation]]] = {
    ".json": read_msrvtt,
    ".txt": read_msvd,
    ".csv": read_spreadsheet,
    ".tsv": read_spreadsheet,
}
_REMEDY = (
    "Expected MSR-VTT's JSON, MSVD's sents_*.txt, a CSV of video,caption[,split], "
    "or a YAML that names `annotations` and `videos`."
)


@dataclass(frozen=True)
class Layout:
    annotations: list[Location]
    videos: Location

    def read(self) -> Iterator[Annotation]:
        for path in self.annotations:
            if path.suffix.lower() not in _READERS:
                raise InputError(f"{path} is not an annotation file. {_REMEDY}")
            yield from _READERS[path.suffix.lower()](path)


@dataclass(frozen=True)
class _Manifest(Settings):
    annotations: list[str]
    videos: str = "."


def find_layout(source: Location) -> Layout:
    if not source.exists():
        raise InputError(f"{source} does not exist. Name a dataset's folder or annotation file.")
    if source.suffix.lower() in (".yaml", ".yml"):
        return _read_manifest(source)
    if not source.is_dir():
        return Layout([source], source.parent)
    for pattern in ("*", "*/*"):
        files = sorted(path for path in source.glob(pattern) if not path.name.startswith("."))
        if annotations := _recognise(files, source):
            return Layout(annotations, source)
    raise InputError(f"{source} holds no annotation file. {_REMEDY}")


def _recognise(files: list[Location], folder: Location) -> list[Location]:
    """Files are joined only where their names say that they are parts of one dataset."""
    jsons = [path for path in files if path.suffix.lower() == ".json"]
    tables = [path for path in files if path.suffix.lower() in (".csv", ".tsv")]
    published = [
        [path for path in jsons if "videodatainfo" in path.name.lower()],
        [path for path in files if SENTS_FILE.fullmatch(path.name)],
        [path for path in tables if known_split(path.stem)],
    ]
    choices = [group for group in published if group] or [[path] for path in tables or jsons]
    if len(choices) > 1:
        names = name_some([group[0].name for group in choices])
        raise InputError(
            f"{folder} holds several annotation files ({names}). Name the one to use, "
            "or a YAML that lists `annotations`."
        )
    return choices[0] if choices else []


def _read_manifest(path: Location) -> Layout:
    tree = read_yaml(path)
    if isinstance(tree.get("annotations"), str):
        tree["annotations"] = [tree["annotations"]]
    manifest = validate(_Manifest, tree, str(path))
    videos = location(manifest.videos, path.parent)
    if not videos.is_dir():
        raise InputError(f"{path}: videos is {videos}, which is not a folder. Correct the path.")
    return Layout([location(name, path.parent) for name in manifest.annotations], videos)
