"""Which annotation files a dataset consists of, and where its videos are."""

import contextlib
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

from components.base.errors import InputError, name_some
from components.data.clips import bare_name, split_in, split_named_in, without_split_word
from components.datasets.caption_table import is_caption_table, is_results_file
from components.datasets.formats.delimited import find_header
from components.datasets.formats.msvd_text import SENTS_FILE
from components.datasets.formats.reading import ANNOTATION_SUFFIXES, REMEDY
from components.datasets.id_lists import is_id_list
from components.datasets.manifest import Layout, read_manifest
from components.datasets.reading import read_annotations
from components.datasets.sidecars import find_sidecars
from components.datasets.videos import VideoIndex
from components.io.locations import Location, real_path

_TABLES, _RECORDS = (".csv", ".tsv"), (".jsonl", ".ndjson", ".parquet")
_MSVD_FILES = ("allvideodescriptions", "video_corpus")
_VIDEOFOLDER = "metadata"  # what Hugging Face calls the table in each folder of videos
_MOST_TEXT_FILES = 100  # that are opened to see whether they are tables

_Choices = list[list[Location]]  # each the annotation files of one dataset


class NoAnnotationsError(InputError):
    """A folder has no captions, unless they are those of a model, in `outputs`."""

    outputs: Sequence[Location] = ()


def find_layout(source: Location, is_output: Callable[[Location], bool]) -> Layout:
    """Of a folder's files, those that `is_output` accepts hold a model's captions, and stay out."""
    if not source.exists():
        raise InputError(f"{source} does not exist. Name a dataset's folder or annotation file.")
    if source.suffix.lower() in (".yaml", ".yml"):
        layout = read_manifest(source)
    elif source.is_dir():
        layout = _in_folder(source, is_output)
    else:
        layout = Layout([source], VideoIndex(source.parent))
    if layout.stated_splits:
        return layout
    tables = [] if layout.sidecars else layout.annotations
    folders = {path.parent for path in tables} | ({source} if source.is_dir() else set())
    nearby = {p for f in folders for pattern in ("*.*", "*[sS]plit*/*") for p in f.glob(pattern)}
    others = _ending_in(nearby.difference(layout.annotations), *ANNOTATION_SUFFIXES)
    lists = [p for p in _without_companions(others, layout.videos) if is_id_list(p)]
    return replace(
        layout,
        file_splits={path: _split_of_folder(path) for path in tables},
        id_lists={path: split_named_in(path.stem) for path in lists},
    )


def _in_folder(source: Location, is_output: Callable[[Location], bool]) -> Layout:
    videos, outputs, seen = VideoIndex(source), list[Location](), list[Location]()

    def files_at(pattern: str) -> list[Location]:
        files = _without_companions(_candidates(source, pattern), videos)
        files = [path for path in files if not is_id_list(path)]
        own = {
            path
            for path in files
            if path.suffix != ".txt"
            and (is_caption_table(path) or is_results_file(path) or is_output(path))
        }
        outputs.extend(sorted(own))
        seen.extend(files := [path for path in files if path not in own])
        return files

    choices = _choices(map(files_at, ("*", "*/*")))
    choices = choices or _grouped(files_at(f"*/*/{_VIDEOFOLDER}.*")) or _office_tables(seen)
    sidecars = find_sidecars(videos)
    if sidecars and not any(_videos_named_in(group) for group in choices):
        return Layout(list(sidecars.values()), videos, sidecars=sidecars)
    if len(choices) > 1:
        raise InputError(
            f"{source} holds several annotation files ({name_some([g[0].name for g in choices])}). "
            "Name the one to use, or a YAML that lists `annotations`."
        )
    if choices:
        chosen = _with_other_parts(choices[0], seen)
        stems = {path.stem for path in chosen}
        unread = [p for p in seen if p.stem not in stems and _is_a_part(p) and p.suffix != ".txt"]
        unread = [path for path in unread if _videos_named_in([path])]
        unread += [path for path in sidecars.values() if not is_output(path)]
        return Layout(chosen, videos, passed_over=tuple(outputs), unread=tuple(unread))
    if outputs:
        error = NoAnnotationsError(
            f"{source} holds no annotations, only a model's captions ({outputs[0].name}). "
            "Add a table of references, or name that file itself to train on it."
        )
        error.outputs = outputs
        raise error
    raise NoAnnotationsError(f"{source} holds no annotation file. {REMEDY}")


def _choices(levels: Iterable[list[Location]]) -> _Choices:
    """Takes the files of the folder, and then of those in it. JSON Lines and Parquet come last."""
    records: _Choices = []
    for files in levels:
        if choices := _published(files):
            return choices
        tables, jsons = (_grouped(_ending_in(files, *kind)) for kind in (_TABLES, (".json",)))
        records = records or _grouped(_ending_in(files, *_RECORDS))
        if choices := tables or jsons:
            return choices + _rivals(choices[0], [*(jsons if tables else ()), *records])
    return records


def _office_tables(files: list[Location]) -> _Choices:
    """These count only where there is nothing else, since a CSV is often saved from one."""
    texts = _ending_in(files, ".txt")[:_MOST_TEXT_FILES]
    return _grouped(_ending_in(files, ".xlsx")) or _grouped(list(filter(_has_header, texts)))


def _has_header(path: Location) -> bool:
    try:
        return bool((header := find_header(path)) and header.fit.is_whole)
    except InputError:  # Excel's "Unicode Text" is not UTF-8, which its reader will say
        return path.read_bytes().startswith((b"\xff\xfe", b"\xfe\xff"))


def _candidates(source: Location, pattern: str) -> list[Location]:
    listed = [path for path in source.glob(pattern) if not path.name.startswith((".", "~$"))]
    models = {path.parent for path in listed if path.name == "weights.safetensors"} - {source}
    named = _ending_in(listed, *ANNOTATION_SUFFIXES)
    return [path for path in named if path.parent not in models and path.is_file()]


def _without_companions(files: list[Location], videos: VideoIndex) -> list[Location]:
    """Drops the `.txt` and `.json` files of which each video has its own."""
    texts = {p for p in _ending_in(files, ".txt") if videos.has_stem(p.stem)}
    jsons = {p for p in _ending_in(files, ".json") if videos.has_stem(p.stem.removesuffix(".info"))}
    companions = texts | (jsons if len(jsons) > 1 or texts else set())
    return [path for path in files if path not in companions]


def _published(files: list[Location]) -> _Choices:
    jsons, tables = _ending_in(files, ".json"), _ending_in(files, *_TABLES)
    metadata = [
        path for path in _ending_in(files, *_TABLES, *_RECORDS) if path.stem == _VIDEOFOLDER
    ]
    published = [
        [path for path in jsons if "videodatainfo" in path.name.lower()],
        [path for path in files if SENTS_FILE.fullmatch(path.name)],
        [path for path in tables if split_in(path.stem)],
        metadata if len({path.parent for path in metadata}) == len(metadata) > 1 else [],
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
        names.update(name for path in files for name in read_annotations(path).rows.videos)
    return set(map(bare_name, names))


def _with_other_parts(chosen: list[Location], files: list[Location]) -> list[Location]:
    """Adds such as `test.json` to `train.csv`: another split of the same name."""
    names = {without_split_word(path.stem) for path in chosen if _split_of(path)}
    splits, more = {None, *map(_split_of, chosen)}, dict[str | None, Location]()
    for path in files:
        if path.suffix != ".txt" and without_split_word(path.stem) in names:
            more.setdefault(_split_of(path), path)
    return chosen + [path for split, path in more.items() if split not in splits]


def _ending_in(files: Iterable[Location], *suffixes: str) -> list[Location]:
    return sorted(path for path in files if path.name.lower().endswith(suffixes))


def _grouped(files: list[Location]) -> _Choices:
    """Files are joined only where their names say that they are parts of one dataset."""
    files = [path for path in files if "blindtest" not in path.stem]  # LSMDC's has no captions
    splits, names = set(map(_split_of, files)), {re.sub(r"\d+", "", path.stem) for path in files}
    are_parts = None not in splits and (len(splits) > 1 or len(names) == 1)
    are_shards = len(names) == 1 and all(re.search(r"\d-of-\d", path.stem) for path in files)
    return [files] if files and (are_parts or are_shards) else [[path] for path in files]


def _is_a_part(path: Location) -> bool:
    return bool(split_named_in(path.stem)) and "blindtest" not in path.stem


def _split_of(path: Location) -> str | None:
    return split_named_in(path.stem) or _split_of_folder(path)


def _split_of_folder(path: Location) -> str | None:
    """A folder called `test` is a split only beside another, since people try things in those."""
    folder = real_path(path.parent)
    if not (split := split_in(folder.name)):
        return None
    others = {split_in(other.name) for other in folder.parent.glob("*") if split_in(other.name)}
    return split if len(others) > 1 else None
