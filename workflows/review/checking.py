"""Rating a dataset's captions against its videos, and the page that shows them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any, NamedTuple

from components.data.clips import Clip
from components.matching.flags import cut_off, duplicate_clips, loops, near_duplicates
from components.matching.frames import ClipFrames
from workflows.matching.matcher import Matcher
from workflows.review.page import Card, clips_page

MISMATCH = 0.2  # on MSR-VTT, four in five of other clips' captions fall below it


class Checked(NamedTuple):
    clip: Clip
    row: dict[str, Any]


def checked_captions(clips: Sequence[Clip], frames: ClipFrames, matcher: Matcher) -> list[Checked]:
    """Returns every caption of the clips, the worst match first."""
    owners = [position for position, clip in enumerate(clips) for _ in clip.captions]
    captions = [caption for clip in clips for caption in clip.captions]
    matches, are_cut = matcher.matches(frames, owners, captions), cut_off(captions)
    twins, twin_clips = near_duplicates(captions), duplicate_clips(frames.means())
    checked = []
    for number, (owner, caption) in enumerate(zip(owners, captions, strict=True)):
        clip = clips[owner]
        faults = {
            "mismatch": matches[number] < MISMATCH,
            "loop": loops(caption),
            "cut-off": are_cut[number],
            "near-duplicate": number in twins,
            "duplicate-video": owner in twin_clips,
        }
        row: dict[str, Any] = {"video": str(clip.video or clip.id), "clip": clip.id}
        row |= clip.span._asdict() if clip.span else {}
        row |= {"caption": caption, "match": matches[number]}
        row["flags"] = [flag for flag, is_found in faults.items() if is_found]
        row |= {"same_words_as": clips[owners[twins[number]]].id} if number in twins else {}
        row |= {"same_video_as": clips[twin_clips[owner]].id} if owner in twin_clips else {}
        checked.append(Checked(clip, row))
    return sorted(checked, key=lambda found: found.row["match"])


def flag_counts(checked: Sequence[Checked]) -> dict[str, int]:
    return dict(Counter(flag for _, row in checked for flag in row["flags"]).most_common())


def check_page(title: str, checked: Sequence[Checked]) -> str:
    by_clip = defaultdict[Clip, list[dict[str, Any]]](list)
    for clip, row in checked:
        twins = {"Much the same words as": "same_words_as", "The same video as": "same_video_as"}
        note = " ".join(f"{words} {row[key]}." for words, key in twins.items() if key in row)
        entry = {"caption": row["caption"], "score": row["match"], "flags": row["flags"]}
        by_clip[clip].append(entry | {"note": note})
    counts = ", ".join(f"{count:,} {flag}" for flag, count in flag_counts(checked).items())
    summary = f"{len(checked):,} captions of {len(by_clip):,} clips. Flags: {counts or 'none'}."
    return clips_page(title, summary, "match", [Card(*pair) for pair in by_clip.items()])
