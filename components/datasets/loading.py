"""From a dataset's annotations to its clip table."""

from dataclasses import dataclass, field

from components.datasets.layout import find_layout
from components.datasets.splitting import seeded_split
from components.datasets.table import Annotation, Clip, Dataset
from components.datasets.videos import VideoIndex
from components.errors import InputError, name_some
from components.locations import Location
from components.text.cleaning import clean_caption


@dataclass
class _Draft:
    first: Annotation
    video: Location | None
    captions: list[str] = field(default_factory=list)
    places_by_split: dict[str, str] = field(default_factory=dict)

    @property
    def id(self) -> str:
        return self.first.clip + (self.first.span.fragment() if self.first.span else "")

    @property
    def origin(self) -> str | None:
        return self.first.origin or (self.first.clip if self.first.span else None)


def load_dataset(source: Location) -> Dataset:
    layout = find_layout(source)
    videos = VideoIndex(layout.videos)
    found: dict[str, Location | None] = {}  # by the video's name
    by_identity: dict[object, _Draft] = {}  # two spellings of one video are one clip
    empty = []
    for row in layout.read():
        if row.clip not in found:
            found[row.clip] = videos.find(row.clip, row.place)
            if found[row.clip] is None and row.alias:
                found[row.clip] = videos.find(row.alias, row.place)
        video = found[row.clip]
        if not (draft := by_identity.get(identity := (video or row.clip, row.span))):
            draft = by_identity[identity] = _Draft(row, video)
        if row.split:
            draft.places_by_split.setdefault(row.split, row.place)
        if caption := clean_caption(row.caption, row.place):
            draft.captions.append(caption)
        else:
            empty.append(row.place)

    drafts = [draft for draft in by_identity.values() if draft.captions]
    if not drafts:
        raise InputError(f"{source} holds no captions. Add at least one.")
    splits = _splits(drafts)
    clips = tuple(
        Clip(d.id, d.video, split, tuple(d.captions), d.first.alias, d.origin, d.first.span)
        for d, split in zip(drafts, splits, strict=True)
    )
    doubled = tuple(_leak(draft) for draft in drafts if len(draft.places_by_split) > 1)
    problems = []
    if missing := [clip.id for clip in clips if clip.video is None]:
        problems.append(f"{len(missing)} of {len(clips)} videos are missing: {name_some(missing)}.")
    if empty:
        problems.append(f"{len(empty)} empty captions are left out: {name_some(empty, 3)}.")
    if unused := videos.other_than({clip.video for clip in clips}):
        problems.append(f"{len(unused)} videos have no caption: {name_some(unused)}.")
    root, has_splits = layout.annotations[0].parent.resolve(), bool(drafts[0].places_by_split)
    return Dataset(source, root, clips, has_splits, tuple(problems), doubled)


def _leak(draft: _Draft) -> str:
    places = " and ".join(f"{split} ({place})" for split, place in draft.places_by_split.items())
    return f"{draft.id} is in {places}. Keep it in one split."


def _splits(drafts: list[_Draft]) -> list[str]:
    unsplit = [draft.first for draft in drafts if not draft.places_by_split]
    if len(unsplit) == len(drafts):
        # A video's segments stay together.
        names: dict[object, str] = {}
        wholes = [names.setdefault(d.video or d.first.clip, d.first.clip) for d in drafts]
        return list(map(seeded_split(list(names.values())).__getitem__, wholes))
    if unsplit:
        raise InputError(
            f"{unsplit[0].place}: {unsplit[0].clip} has no split, but other clips do. "
            "Give every clip one, or none."
        )
    return [next(iter(draft.places_by_split)) for draft in drafts]
