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


def load_dataset(source: Location) -> Dataset:
    layout = find_layout(source)
    videos = VideoIndex(layout.videos)
    by_name: dict[str, _Draft] = {}
    by_identity: dict[Location | str, _Draft] = {}  # two spellings of one video are one clip
    empty = []
    for row in layout.read():
        if row.clip not in by_name:
            video = videos.find(row.clip, row.place)
            if video is None and row.alias:
                video = videos.find(row.alias, row.place)
            by_name[row.clip] = by_identity.setdefault(video or row.clip, _Draft(row, video))
        draft = by_name[row.clip]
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
        Clip(row.clip, d.video, splits[row.clip], tuple(d.captions), row.alias, row.origin)
        for d in drafts
        for row in [d.first]
    )
    leaks = tuple(_leak(draft) for draft in drafts if len(draft.places_by_split) > 1)
    problems = list(leaks)
    if missing := [clip.id for clip in clips if clip.video is None]:
        problems.append(f"{len(missing)} of {len(clips)} videos are missing: {name_some(missing)}.")
    if empty:
        problems.append(f"{len(empty)} empty captions are left out: {name_some(empty, 3)}.")
    root, has_splits = layout.annotations[0].parent.resolve(), bool(drafts[0].places_by_split)
    return Dataset(source, root, clips, has_splits, tuple(problems), leaks)


def _leak(draft: _Draft) -> str:
    places = " and ".join(f"{split} ({place})" for split, place in draft.places_by_split.items())
    return f"{draft.first.clip} is in {places}. Keep it in one split."


def _splits(drafts: list[_Draft]) -> dict[str, str]:
    unsplit = [draft.first for draft in drafts if not draft.places_by_split]
    if len(unsplit) == len(drafts):
        return seeded_split([row.clip for row in unsplit])
    if unsplit:
        raise InputError(
            f"{unsplit[0].place}: {unsplit[0].clip} has no split, but other clips do. "
            "Give every clip one, or none."
        )
    return {draft.first.clip: next(iter(draft.places_by_split)) for draft in drafts}
