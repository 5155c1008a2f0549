"""Clips whose features are in the store: small enough to send to a worker, which loads them."""

from dataclasses import dataclass

from components.datasets.table import Clip
from components.settings import digest
from components.training.clips import ClipSet, Room, StreamTable
from infra.feature_store import Entry, read_entries
from workflows.extract import Extraction


@dataclass(frozen=True)
class StoredClips:
    clips: list[Clip]
    entries: dict[str, list[Entry]]

    @classmethod
    def of(cls, extraction: Extraction, split: str) -> "StoredClips":
        rows = [row for row, clip in enumerate(extraction.clips) if clip.split == split]
        entries = {name: [every[row] for row in rows] for name, every in extraction.entries.items()}
        return cls([extraction.clips[row] for row in rows], entries)

    def __len__(self) -> int:
        return len(self.clips)

    @property
    def widths(self) -> dict[str, int]:
        return {name: entries[0].width for name, entries in self.entries.items()}

    def fingerprint(self) -> str:
        """Of the ids, the captions and the feature values, and not of where they are kept."""
        checksums = {name: [e.checksum for e in entries] for name, entries in self.entries.items()}
        return digest([[(clip.id, clip.captions) for clip in self.clips], checksums])

    def load(self, room: Room) -> ClipSet:
        streams = {
            name: StreamTable(
                [e.steps for e in entries], entries[0].width, read_entries(entries), room
            )
            for name, entries in self.entries.items()
        }
        return ClipSet([c.id for c in self.clips], streams, [c.captions for c in self.clips])
