"""From a dataset's annotations to its clip table."""

from collections.abc import Callable
from dataclasses import dataclass, field

from components.base.errors import InputError, name_some
from components.data.clips import Annotation, Clip, Dataset
from components.datasets.layout import find_layout
from components.datasets.splitting import plain_path, seeded_split, shortest_names
from components.datasets.videos import VideoIndex
from components.io.locations import Location, real_path
from components.text.cleaning import clean_caption


@dataclass
class _Draft:
    first: Annotation
    video: Location | None
    table: Location
    captions: list[str] = field(default_factory=list)
    places_by_split: dict[str, str] = field(default_factory=dict)

    @property
    def id(self) -> str:
        return self.first.clip + (self.first.span.fragment() if self.first.span else "")

    @property
    def whole(self) -> Location | str:
        """What all the segments of its video have in common."""
        return self.video or plain_path(self.first.clip)


def load_dataset(
    source: Location,
    is_output: Callable[[Location], bool] = lambda _: False,
    split_as_spelled: bool = False,
) -> Dataset:
    """Reads a dataset's annotations, and finds its videos.

    Files that `is_output` accepts are not taken for a folder's annotations. `split_as_spelled`
    gives the hashed split of reelcap 0.4.0, which is the one that its models were trained on.
    """
    layout = find_layout(source, is_output)
    tables = {path: real_path(path.parent) / path.name for path in layout.annotations}
    videos = VideoIndex(layout.videos)
    found: dict[str, Location | None] = {}  # by the video's name
    identities: dict[str, Location | str] = {}
    by_identity: dict[object, _Draft] = {}  # two spellings of one video are one clip
    empty = []
    for path, row in layout.read():
        if row.clip not in found:
            found[row.clip] = videos.find(row.clip, row.place)
            if found[row.clip] is None and row.alias:
                found[row.clip] = videos.find(row.alias, row.place)
            identities[row.clip] = found[row.clip] or plain_path(row.clip)
        if not (draft := by_identity.get(identity := (identities[row.clip], row.span))):
            draft = by_identity[identity] = _Draft(row, found[row.clip], tables[path])
        if row.split:
            draft.places_by_split.setdefault(row.split, row.place)
        if caption := clean_caption(row.caption, row.place):
            draft.captions.append(caption)
        else:
            empty.append(row.place)

    drafts = [draft for draft in by_identity.values() if draft.captions]
    if not drafts:
        raise InputError(f"{source} holds no captions. Add at least one.")
    spelled = {draft.whole: draft.first.clip for draft in reversed(drafts)}
    names = spelled if split_as_spelled else shortest_names(spelled)
    clips = tuple(
        Clip(
            draft.id,
            draft.video,
            split,
            tuple(draft.captions),
            draft.first.alias,
            draft.first.origin or names[draft.whole],
            draft.first.span,
            draft.table,
        )
        for draft, split in zip(drafts, _splits(drafts, names), strict=True)
    )
    doubled = tuple(_leak(draft) for draft in drafts if len(draft.places_by_split) > 1)
    problems = []
    if missing := [clip.id for clip in clips if clip.video is None]:
        problems.append(f"{len(missing)} of {len(clips)} videos are missing: {name_some(missing)}.")
    if empty:
        problems.append(f"{len(empty)} empty captions are left out: {name_some(empty, 3)}.")
    if unused := videos.other_than({clip.video for clip in clips}):
        problems.append(f"{len(unused)} videos have no caption: {name_some(unused)}.")
    files, has_splits = tuple(layout.annotations), bool(drafts[0].places_by_split)
    return Dataset(source, files, clips, has_splits, tuple(problems), doubled, layout.passed_over)


def _leak(draft: _Draft) -> str:
    places = " and ".join(f"{split} ({place})" for split, place in draft.places_by_split.items())
    return f"{draft.id} is in {places}. Keep it in one split."


def _splits(drafts: list[_Draft], names: dict[Location | str, str]) -> list[str]:
    unsplit = [draft.first for draft in drafts if not draft.places_by_split]
    if len(unsplit) == len(drafts):
        splits = seeded_split(list(names.values()))
        return [splits[names[draft.whole]] for draft in drafts]  # a video's segments stay together
    if unsplit:
        raise InputError(
            f"{unsplit[0].place}: {unsplit[0].clip} has no split, but other clips do. "
            "Give every clip one, or none."
        )
    return [next(iter(draft.places_by_split)) for draft in drafts]
