"""All of a dataset's annotation files as one run of rows, with what their names say of splits."""

import posixpath
from collections import Counter
from dataclasses import dataclass
from itertools import chain, combinations, repeat

from components.base.errors import InputError, name_some
from components.data.clips import Reading, known_split, split_named_in
from components.datasets.annotations import Annotations
from components.datasets.manifest import Layout
from components.datasets.reading import Read, annotations_of, read_annotations
from components.datasets.sidecars import read_sidecars
from components.io.locations import Location, real_path

BY_FILE = ("the files' names", "the files' folders")
_FIRST_RELEASES_SOURCES = ("the column split", "MSVD's standard split")


@dataclass
class Gathered:
    rows: Annotations
    tables: list[Location]  # of each row, with links resolved
    readings: list[Reading]
    splits_from: list[str]
    warnings: list[str]
    problems: list[str]

    def keep(self, rows: list[int]) -> None:
        self.rows, self.tables = self.rows.only(rows), [self.tables[row] for row in rows]


def gather(layout: Layout, as_first_release: bool) -> Gathered:
    if folder := layout.sidecars and layout.videos.folder:
        table = read_sidecars(folder, dict(layout.sidecars))
        reads = {folder: annotations_of([table], f"{folder}/*.txt", layout.form)}
    else:
        reads = {path: read_annotations(path, layout.form) for path in layout.annotations}
    sources = [_split_rows(path, read, layout, as_first_release) for path, read in reads.items()]
    _refuse_alternatives(reads, layout)
    _tell_namesakes_apart(reads, layout)
    tables = (repeat(real_path(p.parent) / p.name, len(read.rows)) for p, read in reads.items())
    found = Gathered(
        Annotations.joined([read.rows for read in reads.values()]),
        list(chain.from_iterable(tables)),
        [read.reading for read in reads.values()],
        list(dict.fromkeys(chain.from_iterable(sources))),
        [doubt for read in reads.values() for doubt in read.doubts],
        [],
    )
    if faults := [fault for read in reads.values() for fault in read.faults]:
        found.warnings.append(f"{len(faults)} rows are left out: {name_some(faults, 10, '; ')}.")
    if layout.unread:
        names = name_some([path.name for path in layout.unread])
        found.warnings.append(
            f"{names}: not read, though they may hold captions. To read them, name them as the "
            "`annotations` in a YAML for the dataset, or move the other annotations away."
        )
    if "" in (captions := found.rows.captions):
        empty = [found.rows.place(row) for row, caption in enumerate(captions) if not caption]
        found.problems.append(f"{len(empty)} empty captions are left out: {name_some(empty, 3)}.")
        found.keep([row for row, caption in enumerate(captions) if caption])
    return found


def _split_rows(path: Location, read: Read, layout: Layout, as_first_release: bool) -> list[str]:
    """Gives the file's own split to the rows that have none. Returns where the splits came from."""
    rows, own = read.rows, read.splits_from
    named = None if layout.sidecars else split_named_in(path.stem)
    split, source = (named, BY_FILE[0]) if named else (layout.file_splits.get(path), BY_FILE[1])
    if layout.stated_splits:
        split, source, own = layout.file_splits.get(path), "the YAML", None
    elif as_first_release:
        is_lone_table = len(layout.annotations) == 1 and path.suffix.lower() in (".csv", ".tsv")
        is_lsmdc = "film" in read.reading.columns.get("origin", ())
        split = known_split(path.stem) if is_lone_table and not is_lsmdc else named
        own = own if str(own).casefold() in map(str.casefold, _FIRST_RELEASES_SOURCES) else None
    if not own:
        rows.splits = [split] * len(rows)
        return [source] if split else []
    if split and None in rows.splits:
        rows.splits = [given or split for given in rows.splits]
        return [own, source]
    return [own]


def _refuse_alternatives(reads: dict[Location, Read], layout: Layout) -> None:
    """MSR-VTT's 7k and 9k training sets are such: together they would count most captions twice."""
    if layout.is_listed:
        return
    firsts = {path: read.rows.splits[0] for path, read in reads.items() if read.rows}
    uses = Counter(firsts.values())
    alike = [p for p, split in firsts.items() if split and uses[split] > 1 and "-of-" not in p.stem]
    said = {p: set(zip(reads[p].rows.videos, reads[p].rows.captions, strict=True)) for p in alike}
    for one, other in combinations(alike, 2):
        if one.parent == other.parent and 2 * len(said[one] & said[other]) > min(
            len(said[one]), len(said[other])
        ):
            raise InputError(
                f"{one} and {other.name} hold mostly the same captions. Move one of them, or list "
                "the `annotations` to use in a YAML for the dataset."
            )


def _tell_namesakes_apart(reads: dict[Location, Read], layout: Layout) -> None:
    """`train/metadata.csv` and `test/metadata.csv` may each name a `0.mp4` of their own folder."""
    folders = {path: str(real_path(path.parent)) for path in reads}
    if len(set(folders.values())) < 2:
        return
    root = str(layout.videos.folder)
    prefixes = {path: posixpath.relpath(folder, root) for path, folder in folders.items()}
    by_folder = {(prefixes[p], name) for p, read in reads.items() for name in read.rows.videos}
    uses = Counter(name for _, name in by_folder)
    shared = [f"{prefix}/{name}" for prefix, name in by_folder if uses[name] > 1]
    are_videofolders = all(path.stem == "metadata" for path in reads)
    if shared and (are_videofolders or any(map(layout.videos.has_stem, shared))):
        for path, read in reads.items():
            joined = (posixpath.join(prefixes[path], name) for name in read.rows.videos)
            read.rows.videos = list(map(posixpath.normpath, joined))
