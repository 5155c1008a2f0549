"""Captioning as a last stage after extraction."""

from collections.abc import Iterator

from components.data.candidate import Candidate
from components.data.loaded_clips import FeatureMemory, LoadedClips, StreamTable
from components.extractors.stages import VideoJob
from components.hardware.devices import best_device
from components.model_folder.saved_model import SavedModel


class CaptionStage:
    def __init__(self, saved: SavedModel, top: int | None, kept: str | None) -> None:
        """With `top`, so many captions are ranked. Only the `kept` stream's features go on."""
        self._saved, self._top, self._kept = saved, top, kept
        saved.model.to(best_device())

    def __call__(self, jobs: list[VideoJob]) -> list[VideoJob]:
        if good := [job for job in jobs if not job.error]:
            memory = FeatureMemory(self._saved.model.device)
            streams = {
                name: StreamTable.from_features([job.features[name] for job in good], memory)
                for name in good[0].features
            }
            clips = LoadedClips([str(job.footage) for job in good], streams)
            self._saved.require_widths(clips.widths, "its network")
            for job, captions in zip(good, self._captions(clips), strict=True):
                job.captions = captions
                job.features = {self._kept: job.features[self._kept]} if self._kept else {}
        return jobs

    def _captions(self, clips: LoadedClips) -> Iterator[list[Candidate]]:
        if self._top:
            return self._saved.candidates(clips, self._top)
        return ([Candidate(caption, 0.0)] for caption in self._saved.captions(clips))
