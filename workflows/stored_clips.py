"""Clips whose features are in the store: small enough to send to a worker, which loads them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from components.datasets.table import Clip
from components.datasets.trained_on import Identity, video_marks
from components.settings import digest
from infra.feature_store import Entry, read_entries
from workflows.extract import Extraction

if TYPE_CHECKING:
    from components.training.clips import ClipSet, Room


@dataclass(frozen=True)
class StoredClips:
    clips: list[Clip]
    entries: dict[str, list[Entry]]
    videos: list[str | None]  # a hash of each one's content
    augmented: list[dict[str, list[Entry]]] = field(default_factory=list)

    @classmethod
    def of(cls, extraction: Extraction, split: str) -> "StoredClips":
        rows = [row for row, clip in enumerate(extraction.clips) if clip.split == split]
        features, clips = extraction.features, [extraction.clips[row] for row in rows]
        entries = {
            name: [extraction.entries[name][row] for row in rows] for name in features.streams
        }
        views: list[dict[str, list[Entry]]] = [{} for _ in range(features.augment)]
        for view in features.views() if split == "train" else ():
            name, number = features.source_of(view)
            views[number - 1][name] = [extraction.views[view][clip.id] for clip in clips]
        return cls(clips, entries, video_marks(clips), list(filter(None, views)))

    def __len__(self) -> int:
        return len(self.clips)

    @property
    def widths(self) -> dict[str, int]:
        return {name: entries[0].width for name, entries in self.entries.items()}

    def identities(self, loaded: "ClipSet") -> list[Identity]:
        spans = [clip.span for clip in self.clips]
        return list(map(Identity, loaded.feature_marks(), self.videos, spans))

    def only(self, rows: Sequence[int]) -> "StoredClips":
        """Some of its clips, without their augmented views."""
        entries = {name: [own[row] for row in rows] for name, own in self.entries.items()}
        return StoredClips([self.clips[n] for n in rows], entries, [self.videos[n] for n in rows])

    def fingerprint(self) -> str:
        """Of the ids, the captions and the feature values, and not of where they are kept."""
        checksums = [
            {name: [entry.checksum for entry in entries] for name, entries in view.items()}
            for view in (self.entries, *self.augmented)
        ]
        return digest([[(clip.id, clip.captions) for clip in self.clips], *checksums])

    def load(self, room: "Room") -> "ClipSet":
        from components.training.clips import ClipSet, StreamTable

        plain, *augmented = (
            {
                name: StreamTable([e.steps for e in own], own[0].width, read_entries(own), room)
                for name, own in view.items()
            }
            for view in (self.entries, *self.augmented)
        )
        ids, captions = [clip.id for clip in self.clips], [clip.captions for clip in self.clips]
        return ClipSet(ids, plain, captions, augmented)
