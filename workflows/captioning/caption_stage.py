"""Captioning as a last stage after extraction."""

from components.data.loaded_clips import FeatureMemory, LoadedClips, StreamTable
from components.extractors.stages import VideoJob
from components.hardware.devices import best_device
from components.model_folder.saved_model import SavedModel


class CaptionStage:
    def __init__(self, saved: SavedModel) -> None:
        self._saved = saved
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
            for job, caption in zip(good, self._saved.captions(clips), strict=True):
                job.caption, job.features = caption, {}
        return jobs
