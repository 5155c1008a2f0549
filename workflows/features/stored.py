"""Clips whose features are in the store: small enough to send to a worker, which loads them."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from itertools import starmap
from typing import Any

from components.base.digest import digest
from components.base.errors import InputError
from components.base.lazy import lazy_imports
from components.data.clips import Clip, Dataset
from components.data.feature_set import FeatureSet
from components.data.span import Footage
from components.model_folder.trained_on import Identity, video_marks
from infra.stores.feature_store import Entry, read_entries
from infra.stores.outputs import Coverage

with lazy_imports():
    from components.data.loaded_clips import FeatureMemory, LoadedClips, StreamTable


Entries = dict[str, list[Entry]]  # by stream, with one for each clip


@dataclass
class ExtractionReport:
    """What became of the clips that were asked for."""

    extracted: int = 0
    cached: int = 0
    missing: list[str] = field(default_factory=list)  # clip ids
    errors: dict[Footage, str] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)  # of damaged videos, as they are extracted

    def coverage(self, done: Sequence[Clip]) -> Coverage:
        """Returns how much of its work a run did, given the clips that it has results for."""
        videos = (clip.video for clip in done if clip.video)
        return Coverage.from_videos(videos, (footage.video for footage in self.errors))

    def as_json(self) -> dict[str, Any]:
        return {
            "extracted": self.extracted,
            "cached": self.cached,
            "failed": len(self.errors),
            "missing": len(self.missing),
            "missing_clips": self.missing,
            "errors": [{"video": str(path), "error": why} for path, why in self.errors.items()],
            "warnings": self.warnings,
        }


@dataclass(frozen=True)
class StoredClips:
    clips: list[Clip]
    entries: Entries
    augmented: list[Entries] = field(default_factory=list)  # further views, of training clips
    videos: list[str | None] = field(default_factory=list)  # a hash of each clip's video

    def __len__(self) -> int:
        return len(self.clips)

    @property
    def widths(self) -> dict[str, int]:
        return {name: entries[0].width for name, entries in self.entries.items()}

    def with_video_marks(self) -> "StoredClips":
        """Reads a little of each video, which `identities` needs and a worker may not see."""
        return replace(self, videos=video_marks(self.clips))

    def identities(self, loaded: "LoadedClips") -> list[Identity]:
        spans = [clip.span for clip in self.clips]
        return list(starmap(Identity, zip(loaded.feature_marks(), self.videos, spans, strict=True)))

    def only(self, rows: Sequence[int]) -> "StoredClips":
        """Returns some of its clips, without their augmented views."""
        entries = {name: [stream[row] for row in rows] for name, stream in self.entries.items()}
        return StoredClips(
            [self.clips[n] for n in rows], entries, [], [self.videos[n] for n in rows]
        )

    def fingerprint(self) -> str:
        """Hashes the ids, the captions and the feature values, and not where they are kept."""
        checksums = [
            {name: [entry.checksum for entry in entries] for name, entries in view.items()}
            for view in (self.entries, *self.augmented)
        ]
        captions = [(clip.id, clip.captions) for clip in self.clips]
        return digest([captions, *checksums, *self._prompts()])

    def load(self, memory: "FeatureMemory") -> "LoadedClips":
        def table(entries: list[Entry]) -> "StreamTable":
            steps, first = [entry.steps for entry in entries], entries[0]
            return StreamTable(steps, first.width, read_entries(entries), memory, first.dtype)

        plain, *augmented = (
            {name: table(entries) for name, entries in view.items()}
            for view in (self.entries, *self.augmented)
        )
        ids, captions = [clip.id for clip in self.clips], [clip.captions for clip in self.clips]
        return LoadedClips(ids, plain, captions, augmented, prompts=self._prompts())

    def _prompts(self) -> list[tuple[str | None, ...]]:
        return [clip.prompts for clip in self.clips if clip.prompts]


@dataclass(frozen=True)
class StoredDataset:
    """The clips of a dataset that have every stream of a feature set."""

    dataset: Dataset
    features: FeatureSet
    splits: dict[str, StoredClips]
    report: ExtractionReport

    @property
    def clips(self) -> list[Clip]:
        """Those of all splits, one split after the other."""
        return [clip for split in self.splits.values() for clip in split.clips]

    def require(self, split: str) -> StoredClips:
        if not self.splits[split]:
            raise InputError(
                f"No {split} clip has features in {self.features.name}. "
                "Add or repair their videos, or import their features."
            )
        return self.splits[split]

    def described(self) -> dict[str, Any]:
        """Returns what MLflow records of it."""
        return {
            "fingerprint": digest([clips.fingerprint() for clips in self.splits.values()]),
            "clips": {split: len(clips) for split, clips in self.splits.items()},
        }
