"""Which annotation files a dataset consists of, and where its videos are."""

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from components.base.errors import InputError, name_some
from components.data.clips import Annotation, bare_name, known_split, split_named_in
from components.datasets.caption_table import is_caption_table
from components.datasets.documents import read_document
from components.datasets.msvd import SENTS_FILE, read_msvd
from components.datasets.records import annotations_in, json_lines, parquet_rows
from components.datasets.spreadsheet import read_spreadsheet
from components.io.locations import Location, location
from components.settings.base import Settings
from components.settings.reading import read_yaml
from components.settings.validation import validate

_TABLES, _RECORDS = (".csv", ".tsv"), (".jsonl", ".ndjson", ".parquet")
ANNOTATION_SUFFIXES = (".json", ".txt", *_TABLES, *_RECORDS)
_MSVD_FILES = ("allvideodescriptions", "video_corpus")
_REMEDY = (
    "Expected a table of video,caption[,split] (CSV, TSV, JSON, JSONL or Parquet), the files of "
    "MSR-VTT, MSVD, LSMDC, VATEX or COCO, or a YAML that names `annotations` and `videos`."
)

_Choices = list[list[Location]]  # each the annotation files of one dataset


@dataclass(frozen=True)
class Layout:
    annotations: list[Location]
    videos: Location
    passed_over: tuple[Location, ...] = ()  # because they hold a model's captions

    def read(self) -> Iterator[tuple[Location, Annotation]]:
        """Files such as `train_a.csv` and `test_a.csv` give the split where their rows don't."""
        for path in self.annotations:
            split = split_named_in(path.stem) if _are_parts(self.annotations) else None
            for row in read_annotations(path):
                yield path, row._replace(split=split) if split and not row.split else row


def read_annotations(path: Location) -> Iterator[Annotation]:
    if (suffix := path.suffix.lower()) not in ANNOTATION_SUFFIXES:
        raise InputError(f"{path} is not an annotation file. {_REMEDY}")
    if suffix in _RECORDS:
        records = parquet_rows(path) if suffix == ".parquet" else json_lines(path)
        split = split_named_in(path.stem)
        return (row for place, record in records for row in annotations_in(record, place, split))
    return {".json": read_document, ".txt": read_msvd}.get(suffix, read_spreadsheet)(path)


@dataclass(frozen=True)
class _Manifest(Settings):
    annotations: list[str]
    videos: str = "."


def find_layout(source: Location, is_output: Callable[[Location], bool]) -> Layout:
    """Of a folder's files, those that `is_output` accepts hold a model's captions, and stay out."""
    if not source.exists():
        raise InputError(f"{source} does not exist. Name a dataset's folder or annotation file.")
    if source.suffix.lower() in (".yaml", ".yml"):
        return _read_manifest(source)
    if not source.is_dir():
        return Layout([source], source.parent)
    outputs, records, choices = list[Location](), list[list[Location]](), list[list[Location]]()
    for pattern in ("*", "*/*"):  # JSON Lines and Parquet come last, at either level
        files = _candidates(source, pattern)
        outputs += (
            p for p in files if p.suffix != ".txt" and (is_caption_table(p) or is_output(p))
        )
        files = sorted(set(files).difference(outputs))
        if choices := _published(files):
            break
        tables, jsons = (_grouped(_ending_in(files, *kind)) for kind in (_TABLES, (".json",)))
        records = records or _grouped(_ending_in(files, *_RECORDS))
        if choices := tables or jsons:
            choices += _rivals(choices[0], [*(jsons if tables else ()), *records])
            break
    if len(choices := choices or records) > 1:
        names = name_some([group[0].name for group in choices])
        raise InputError(
            f"{source} holds several annotation files ({names}). Name the one to use, "
            "or a YAML that lists `annotations`."
        )
    if choices:
        return Layout(choices[0], source, tuple(outputs))
    if outputs:
        raise InputError(
            f"{source} holds no annotations, only a model's captions ({outputs[0].name}). "
            "Add a table of references, or name that file itself to train on it."
        )
    raise InputError(f"{source} holds no annotation file. {_REMEDY}")


def _candidates(source: Location, pattern: str) -> list[Location]:
    listed = [path for path in source.glob(pattern) if not path.name.startswith(".")]
    models = {path.parent for path in listed if path.name == "weights.safetensors"} - {source}
    named = sorted(_ending_in(listed, *ANNOTATION_SUFFIXES))
    return [path for path in named if path.parent not in models and path.is_file()]


def _published(files: list[Location]) -> _Choices:
    jsons, tables = _ending_in(files, ".json"), _ending_in(files, *_TABLES)
    published = [
        [path for path in jsons if "videodatainfo" in path.name.lower()],
        [path for path in files if SENTS_FILE.fullmatch(path.name)],
        [path for path in tables if known_split(path.stem)],
    ]
    texts = _ending_in(files, ".txt", *_TABLES)
    msvd = [[path] for path in texts if path.name.lower().startswith(_MSVD_FILES)]
    return list(filter(None, published)) or msvd


def _rivals(chosen: list[Location], others: _Choices) -> _Choices:
    """Those that caption the same videos, unless they are the same table in another format."""
    others = [group for group in others if group[0].stem != chosen[0].stem]
    videos = _videos_named_in(chosen) if others else set()
    return [group for group in others if videos & _videos_named_in(group)]


def _videos_named_in(files: list[Location]) -> set[str]:
    names = set[str]()
    with contextlib.suppress(InputError):  # the chosen file's fault is reported when it is read
        names.update(row.clip for path in files for row in read_annotations(path))
    return set(map(bare_name, names))


def _ending_in(files: list[Location], *suffixes: str) -> list[Location]:
    return [path for path in files if path.suffix.lower() in suffixes]


def _grouped(files: list[Location]) -> _Choices:
    """Files are joined only where their names say that they are parts of one dataset."""
    files = [path for path in files if "blindtest" not in path.stem]  # LSMDC's has no captions
    return [files] if _are_parts(files) else [[path] for path in files]


def _are_parts(files: list[Location]) -> bool:
    splits = {split_named_in(path.stem) for path in files}
    return len(splits) > 1 and None not in splits


def _read_manifest(path: Location) -> Layout:
    tree = read_yaml(path)
    if isinstance(tree.get("annotations"), str):
        tree["annotations"] = [tree["annotations"]]
    manifest = validate(_Manifest, tree, str(path))
    videos = location(manifest.videos, path.parent)
    if not videos.is_dir():
        raise InputError(f"{path}: videos is {videos}, which is not a folder. Correct the path.")
    return Layout([location(name, path.parent) for name in manifest.annotations], videos)
