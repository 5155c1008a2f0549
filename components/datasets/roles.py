"""Choosing the columns of a table that hold the video, the caption, the times and the split."""

import json
import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import chain

from components.base.errors import InputError, name_some, suggest
from components.data.clips import split_in
from components.datasets import column_names as names
from components.datasets.column_names import (
    likeness,
    plain_name,
    scope_of,
    spellings,
    unnumbered,
)
from components.datasets.forms import TEMPLATE_FIELD, Form, KnownDataset, known_dataset
from components.datasets.table import KEY, Role, Table, innermost
from components.datasets.time_columns import TIME_ROLES, Columns, choose_times
from components.media.discover import has_video_suffix

_ROLES_BY_LIKENESS: dict[str, tuple[Role, ...]] = {
    "a time": TIME_ROLES,
    "a split": ("split",),
    "a caption": ("caption",),
}


@dataclass(frozen=True)
class Choice:
    known: KnownDataset
    form: Form  # the user's, over the known dataset's
    # Of several, each row takes the first that it has. A video may be a template of columns.
    columns: Columns
    more_captions: list[str]  # such as `caption2`
    ignored: list[str]
    doubts: list[str]


def choose_columns(
    table: Table, given: Form, needs: Iterable[Role] = ("video", "caption")
) -> Choice:
    form = given.over((known := known_dataset(table)).form)
    stated: Columns = {role: [name] for role, name in table.roles.items()}
    stated |= {role: [_found(table, name) for name in form.names(role)] for role in form.columns}
    taken, ignored = set(chain(*stated.values())), set(map(plain_name, form.ignore))
    free = [name for name in table.columns if name not in taken and plain_name(name) not in ignored]
    if "caption" in stated:
        stated["caption"], more = stated["caption"][:1], stated["caption"][1:]
    else:
        stated["caption"], more = _captions(table, free)
    free = [name for name in free if _is_in_reach(name, stated["caption"][:1])]
    columns: Columns = {"video": _videos(table, free), "caption": [], "split": _splits(table, free)}
    if KEY in free and columns["video"][:1] != [KEY]:
        columns["alias"] = [KEY]
    columns = {
        role: _needed(table, chosen)
        for role, chosen in (columns | choose_times(table, free, stated) | stated).items()
        if chosen and not (form.cut and role in TIME_ROLES)
    }
    if lacking := [role for role in needs if role not in columns]:
        raise _refusal(table, lacking)
    used = {part for name in chain(*columns.values(), more) for part in parts_of(name)}
    used.update(_found(table, name) for name in form.only)
    unused = [name for name in table.columns if name not in used]
    unexplained = [name for name in unused if plain_name(name) not in ignored]
    return Choice(known, form, columns, more, unused, list(_doubts(table, unexplained, form)))


def parts_of(name: str) -> list[str]:
    """Returns the columns of a template, or else the column itself."""
    return TEMPLATE_FIELD.findall(name) or [name]


def column_named(table: Table, name: str) -> str:
    if name in table.columns:
        return name
    for spelling in (0, 1):
        alike = [c for c in table.columns if spellings(c)[spelling] == plain_name(name)]
        if len(alike) == 1:
            return alike[0]
    raise InputError(f"{table.source} has no column {name!r}. {suggest(name, table.columns)}")


def _found(table: Table, name: str) -> str:
    if not TEMPLATE_FIELD.search(name):
        return column_named(table, name)
    return TEMPLATE_FIELD.sub(lambda field: f"{{{column_named(table, field[1])}}}", name)


def _needed(table: Table, columns: list[str]) -> list[str]:
    """Returns the first, and each later one that fills a gap of those before it."""
    if len(columns) == 1 or None not in table.columns.get(columns[0], ()):
        return columns[:1]
    needed, gaps = [], list(range(len(table)))
    for name in columns:
        left = [row for row in gaps if table.columns[name][row] is None]
        needed += [name] if len(left) < len(gaps) else []
        gaps = left
    return needed or columns[:1]


def _by_preference(columns: Sequence[str], preferred: Sequence[str]) -> list[str]:
    places = {name: place for place, name in enumerate(preferred)}
    ranked = [
        (column.count("."), min(places[name] for name in own if name in places), column)
        for column in columns
        if not places.keys().isdisjoint(own := spellings(column))
    ]
    return [column for *_, column in sorted(ranked, key=lambda rank: (rank[1], rank[0]))]


def _is_in_reach(column: str, captions: list[str]) -> bool:
    """The times of another list, such as a video's objects, aren't those of its captions."""
    scope = scope_of(column)
    is_parallel = spellings(scope)[1] in names.PAIR_NAMES
    return is_parallel or all(caption.startswith(scope) for caption in captions)


def _videos(table: Table, columns: list[str]) -> list[str]:
    paths = _by_preference(columns, names.PATH_NAMES)
    files = [name for name in paths if has_video_suffix(str(innermost(table.example(name))))]
    found = *_by_preference(columns, names.FILE_NAMES), *files
    return list(dict.fromkeys([*found, *_by_preference(columns, names.VIDEO_NAMES)]))


def _captions(table: Table, columns: list[str]) -> tuple[list[str], list[str]]:
    """Returns the columns that may hold a row's caption, and those that hold further ones."""
    named = _by_preference(columns, names.CAPTION_NAMES)
    alike = [c for c in columns if likeness(c) == "a caption" and _holds_text(table, c)]
    if not (first := next(iter(named or alike), None)):
        return [], []
    stem = unnumbered(plain_name(first)).removesuffix("s")
    family = [c for c in columns if unnumbered(plain_name(c)).removesuffix("s") == stem]
    namesakes = [c for c in named if spellings(c)[1] == spellings(first)[1]]
    rivals = [c for c in namesakes if c.count(".") == first.count(".")] if named else alike
    if set(rivals).difference(family):
        return [], []
    more = [name for name in family if name != first and plain_name(name)[-1].isdigit()]
    return named or [first], more


def _holds_text(table: Table, column: str) -> bool:
    cell = innermost(table.example(column))
    return isinstance(cell, str) and any(map(str.isalpha, cell))


def _splits(table: Table, columns: list[str]) -> list[str]:
    """A column of another name than `split` is taken on the evidence of its cells."""
    named = _by_preference(columns, names.SPLIT_NAMES)
    for column in dict.fromkeys([*named, *columns]):
        if "split" in spellings(column):
            return [column]
        example = innermost(table.example(column))
        if isinstance(example, str) and split_in(example):
            found = {split_in(str(innermost(cell))) for cell in table.columns[column]}
            if column in named or (None not in found and len(found) > 1):
                return [column]
    return []


def _doubts(table: Table, unused: list[str], form: Form) -> Iterable[str]:
    for column in unused:
        kind = likeness(column)
        roles = _ROLES_BY_LIKENESS.get(kind or "", ())
        is_settled = form.columns.keys() & set(roles) or (form.cut and kind == "a time")
        if not kind or is_settled or table.example(column) is None:
            continue
        if kind != "a caption" or _holds_text(table, column):
            yield (
                f"{table.source}: the column {column!r} looks like {kind}, but is ignored. In a "
                "YAML for the dataset, name it under `columns` or `ignore`."
            )


def _refusal(table: Table, lacking: list[Role]) -> InputError:
    examples = {name: str(innermost(table.example(name))) for name in table.columns}
    likeliest = {
        "video": max(examples, key=lambda name: has_video_suffix(examples[name]), default=""),
        "caption": max(examples, key=lambda name: examples[name].count(" "), default=""),
    }
    mapping = "".join(f"\n    {role}: {_as_yaml(likeliest[role])}" for role in lacking)
    return InputError(
        f"{table.source} has the columns or keys {name_some(list(map(repr, examples)), 30)}, and "
        f"it isn't clear which is the {' and which the '.join(lacking)}. Give it a header such as "
        "`video,caption`, or name them in a YAML file beside it, and use that as the dataset:\n"
        f"  annotations: {_as_yaml(os.path.basename(table.source))}\n  columns:{mapping}"
    )


def _as_yaml(name: str) -> str:
    return name if name.replace(".", "_").isidentifier() else json.dumps(name, ensure_ascii=False)
