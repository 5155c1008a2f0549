"""Which annotation files a dataset consists of, and where its videos are."""

from collections.abc import Iterator
from dataclasses import dataclass

from components.datasets.documents import read_document
from components.datasets.msvd import SENTS_FILE, read_msvd
from components.datasets.records import annotations_in, json_lines, parquet_rows
from components.datasets.spreadsheet import read_spreadsheet
from components.datasets.table import Annotation, known_split, split_named_in
from components.errors import InputError, name_some
from components.locations import Location, location
from components.settings import Settings
from components.validation import read_yaml, validate

_TABLES, _RECORDS = (".csv", ".tsv"), (".jsonl", ".ndjson", ".parquet")
ANNOTATION_SUFFIXES = (".json", ".txt", *_TABLES, *_RECORDS)
_MSVD_FILES = ("allvideodescriptions", "video_corpus")
_REMEDY = (
    "Expected a table of video,caption[,split] (CSV, TSV, JSON, JSONL or Parquet), the files of "
    "MSR-VTT, MSVD, LSMDC, VATEX or COCO, or a YAML that names `annotations` and `videos`."
)


@dataclass(frozen=True)
class Layout:
    annotations: list[Location]
    videos: Location

    def read(self) -> Iterator[Annotation]:
        """Files such as `train_a.csv` and `test_a.csv` give the split where their rows don't."""
        splits = [split_named_in(path.stem) for path in self.annotations]
        are_parts = all(splits) and len(set(splits)) > 1
        for path, split in zip(self.annotations, splits, strict=True):
            for row in read_annotations(path):
                yield row._replace(split=split) if are_parts and not row.split else row


def read_annotations(path: Location) -> Iterator[Annotation]:
    if (suffix := path.suffix.lower()) not in ANNOTATION_SUFFIXES:
        raise InputError(f"{path} is not an annotation file. {_REMEDY}")
    if suffix in _RECORDS:
        records, split = (
            (parquet_rows if suffix == ".parquet" else json_lines)(path),
            split_named_in(path.stem),
        )
        return (row for place, own in records for row in annotations_in(own, place, split))
    return {".json": read_document, ".txt": read_msvd}.get(suffix, read_spreadsheet)(path)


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

    def ending_in(*suffixes: str) -> list[Location]:
        return [path for path in files if path.suffix.lower() in suffixes]

    jsons, tables, records = ending_in(".json"), ending_in(*_TABLES), ending_in(*_RECORDS)
    parts = [[p for p in own if split_named_in(p.stem)] for own in (tables, jsons, records)]
    # Of these, the first that has any files counts.
    kinds = (
        [
            [path for path in jsons if "videodatainfo" in path.name.lower()],
            [path for path in files if SENTS_FILE.fullmatch(path.name)],
            [path for path in tables if known_split(path.stem)],
        ],
        [[p] for p in ending_in(".txt", *_TABLES) if p.name.lower().startswith(_MSVD_FILES)],
        *(
            [own] if len({split_named_in(p.stem) for p in own}) > 1 else [[p] for p in whole]
            for own, whole in zip(parts, (tables, jsons, records), strict=True)
        ),
    )
    choices = next((found for kind in kinds if (found := list(filter(None, kind)))), [])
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
