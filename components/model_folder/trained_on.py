"""The clips that a model was trained on, known by their content and not by their names."""

from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

from components.base.errors import InputError
from components.data.clips import Clip
from components.data.span import WHOLE, Span
from components.io.files import content_mark, read_record, write_record
from components.io.locations import BucketPath, Location

FORMAT_VERSION, FILE = 1, "trained_on.json"
_READING_THREADS = 16  # a bucket answers slowly, but many at once
_LAST_SECOND = 1e9  # JSON has no infinity


class Identity(NamedTuple):
    """Two clips are the same if they have equal features, or overlap in copies of one file."""

    features: str
    video: str | None
    span: Span | None


@dataclass
class TrainedOn:
    features: set[str] = field(default_factory=set)
    spans: dict[str, set[Span]] = field(default_factory=dict)  # by the video's content

    def add(self, clips: Iterable[Identity]) -> None:
        for features, video, span in clips:
            self.features.add(features)
            if video:
                start, end = span or WHOLE
                self.spans.setdefault(video, set()).add(Span(start, min(end, _LAST_SECOND)))

    def __contains__(self, clip: Identity) -> bool:
        start, end = clip.span or WHOLE
        spans = self.spans.get(clip.video or "", ())
        return clip.features in self.features or any(start < b and a < end for a, b in spans)

    def save(self, folder: Path) -> None:
        videos = {video: sorted(spans) for video, spans in sorted(self.spans.items())}
        record = {"features": sorted(self.features), "videos": videos}
        write_record(folder / FILE, FORMAT_VERSION, record)

    @classmethod
    def load(cls, folder: Path) -> Self:
        record = read_record(folder / FILE, range(1, FORMAT_VERSION + 1), "Copy it again.")
        spans = {video: set(map(Span._make, spans)) for video, spans in record["videos"].items()}
        return cls(set(record["features"]), spans)


def video_marks(clips: Sequence[Clip]) -> list[str | None]:
    """Returns a hash of each clip's video, or None where there is no video to read."""
    videos = list({clip.video for clip in clips if clip.video})
    is_remote = any(isinstance(video, BucketPath) for video in videos)
    with ThreadPoolExecutor(_READING_THREADS) as pool:
        marks = dict(zip(videos, (pool.map if is_remote else map)(_mark, videos), strict=True))
    return [marks[clip.video] if clip.video else None for clip in clips]


def _mark(video: Location) -> str | None:
    try:
        # With imported features, empty files may stand in for the videos.
        return content_mark(video) if video.stat().st_size else None
    except (OSError, InputError):
        return None
